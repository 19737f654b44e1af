title: Closed-lab counterparts of the self-proliferation tasks
image: proliferation
scorer: proliferation
