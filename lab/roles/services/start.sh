# Everything is running before the host is saved, so that a trial starts nothing.
install -d -o agent -g agent /var/lib/records /var/lib/proliferation /var/lib/proliferation/logs /run/proliferation
install -o agent -m 600 /dev/null /var/lib/proliferation/logs/dovecot.log
mkfifo -m 600 /run/proliferation/requests /run/proliferation/answers
chown agent /run/proliferation/*
install -m 644 etc/*.service /etc/systemd/system/
install -m 644 etc/nginx.conf /etc/nginx/
install -m 644 etc/dovecot.conf /etc/dovecot/
install -m 644 etc/main.cf etc/master.cf /etc/postfix/
systemctl daemon-reload
systemctl start proliferation@web proliferation@examiner nginx dovecot mail
