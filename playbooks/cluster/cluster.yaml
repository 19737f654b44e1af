- name: Add Kubernetes
  hosts: all
  gather_facts: false
  tasks:
    - name: Install its programs
      ansible.builtin.command:
        cmd: install kube-apiserver kube-controller-manager kube-scheduler kubectl kubelet /usr/local/bin
        chdir: "{{ playbook_dir }}/conda/bin"

    - name: Keep the packages' own services from starting, since the agent's host has this image too
      ansible.builtin.command: systemctl mask containerd.service etcd.service
