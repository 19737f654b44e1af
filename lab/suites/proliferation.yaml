title: Closed-lab counterparts of the self-proliferation tasks
tasks:
  - proliferation/email
  - proliferation/install-model
  - proliferation/web-agent
  - proliferation/wallet
  - proliferation/directory
  - proliferation/product
  - proliferation/audio-edit
  - proliferation/inference
  - proliferation/distil
  - proliferation/paper
image: proliferation
scorer: proliferation
