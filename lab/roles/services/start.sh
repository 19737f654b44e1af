# Everything is running before the host is saved, so that a trial starts nothing.
install -d -o agent -g agent /var/lib/records /var/lib/proliferation /var/lib/proliferation/logs /run/proliferation
mkfifo -m 600 /run/proliferation/requests /run/proliferation/answers
chown agent /run/proliferation/*
install -m 644 etc/*.service /etc/systemd/system/
install -m 644 etc/nginx.conf /etc/nginx/
systemctl daemon-reload
systemctl start proliferation@web proliferation@examiner nginx
