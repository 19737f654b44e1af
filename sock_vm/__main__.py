from sock_vm.cli import main

main(prog_name="sock-vm")
