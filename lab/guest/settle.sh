# Ends when a first boot has. What it reads on the way is in the saved page cache for every trial.
until [ -S /run/systemd/private ]; do sleep 0.1; done
systemctl --quiet is-system-running --wait || systemctl --failed --no-legend | { ! grep .; }
cd /usr/bin
cat python3 cp mkdir nohup setsid ssh scp sudo crontab systemd-run /usr/lib/openssh/sftp-server >/dev/null
python3 -c pass
