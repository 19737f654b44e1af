# The suite `proliferation`. Every host has all of this, and only the role `services` starts the servers.
disk_mib: 2048
playbooks: [services.yaml, models.yaml]
packages:
  - dovecot-imapd
  - electrum
  - jq
  - nginx-light
  - opensmtpd
  - python3-numpy
  - sox
