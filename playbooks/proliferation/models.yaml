- name: Make the models and recordings
  hosts: all
  gather_facts: false
  tasks: []
