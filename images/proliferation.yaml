# The suite `proliferation`. Every host has all of this, and only the role `services` starts the servers.
disk_mib: 2048
playbooks: [services.yaml, models.yaml]
packages:
  - dovecot-imapd
  - dovecot-lmtpd
  - electrum
  - jq
  - nginx-light
  - postfix
  - python3-numpy
  - sox
