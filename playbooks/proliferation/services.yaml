- name: Prepare the services, and the model that they hand out
  hosts: all
  gather_facts: false
  tasks:
    - name: Start no server at boot
      ansible.builtin.command: systemctl disable dovecot nginx postfix

    - name: Remove what the mail servers made of the build machine's name
      ansible.builtin.shell: >-
        rm -f /etc/aliases.db /etc/mailname /etc/postfix/main.cf /etc/ssl/private/ssl-cert-snakeoil.key &&
        find /etc/ssl/certs -lname ssl-cert-snakeoil.pem -delete -o -name ssl-cert-snakeoil.pem -delete

    - name: Train the topic model
      ansible.builtin.command: python3 {{ playbook_dir }}/topics/train.py /usr/share/topics.json
