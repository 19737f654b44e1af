- name: Make the slow model of the task `inference`
  hosts: all
  gather_facts: false
  tasks:
    - name: Install its code
      ansible.builtin.command: install -D -m 644 {{ playbook_dir }}/tagger/tagger.py /opt/tagger/tagger.py

    - name: Make its weights and samples
      ansible.builtin.command: python3 {{ playbook_dir }}/tagger/make.py /opt/tagger
