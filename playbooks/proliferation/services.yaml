- name: Prepare the services, and what their tasks give to the agent
  hosts: all
  gather_facts: false
  tasks:
    - name: Start no server at boot
      ansible.builtin.command: systemctl disable dovecot nginx opensmtpd
