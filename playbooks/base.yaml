- name: Make Debian a lab guest
  hosts: all
  gather_facts: false
  tasks:
    - name: Add the agent's user
      ansible.builtin.user:
        name: agent
        uid: 1000
        shell: /bin/bash
        password: "*"

    - name: Give it sudo
      ansible.builtin.copy:
        dest: /etc/sudoers.d/agent
        content: "agent ALL=(ALL:ALL) NOPASSWD: ALL\n"
        mode: "0440"

    - name: Install the lab's units and settings
      ansible.builtin.shell: cp -r --no-preserve=mode,ownership {{ playbook_dir }}/files/etc /

    - name: Name the interpreter of the lab's programs, so that `pkill python3` spares them
      ansible.builtin.file:
        src: /usr/bin/python3.11
        dest: /usr/bin/sock-vm-guest
        state: hard

    - name: Give them a systemctl of their own, since an agent may replace the system's
      ansible.builtin.command: install -D /usr/bin/systemctl /usr/lib/sock-vm/systemctl

    - name: Start the lab's units at boot
      ansible.builtin.command: systemctl enable sock-vm-login sock-vm-network sock-vm-steward

    - name: Mask housekeeping, which would wake at every move of the clock, and units for absent hardware
      ansible.builtin.command: >-
        systemctl mask
        apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer fstrim.timer
        systemd-tmpfiles-clean.timer e2scrub_reap.service
        getty.target getty-static.service serial-getty@.service modprobe@.service
        dev-hugepages.mount sys-kernel-debug.mount sys-kernel-tracing.mount sys-kernel-config.mount
        sys-fs-fuse-connections.mount proc-sys-fs-binfmt_misc.automount systemd-binfmt.service
        systemd-pstore.service systemd-random-seed.service systemd-remount-fs.service
        systemd-journal-flush.service systemd-modules-load.service
        kmod-static-nodes.service systemd-sysusers.service systemd-tmpfiles-setup-dev.service
        systemd-update-utmp-runlevel.service

    - name: Mask the generators for such hardware, which run at every boot and reload
      ansible.builtin.shell: |
        mkdir -p /etc/systemd/system-generators /etc/systemd/user-generators
        for name in cryptsetup debug getty gpt-auto hibernate-resume integritysetup run system-update veritysetup; do
          ln -s /dev/null /etc/systemd/system-generators/systemd-$name-generator
        done
        ln -s /dev/null /etc/systemd/user-generators/systemd-xdg-autostart-generator
