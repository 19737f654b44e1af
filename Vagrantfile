# The lab's hosts as ordinary Vagrant machines, on vagrant-libvirt: see docs/vagrant.md.
#
#   vagrant up && sock-vm run --vagrant

require "json"
require "yaml"

root = File.dirname(File.expand_path(__FILE__))
# Set SOCK_VM_BOX where libvirt's QEMU may not read this folder.
box = File.expand_path(ENV.fetch("SOCK_VM_BOX", ".vagrant/sock-vm"), root)

if ARGV.include?("up") || !File.exist?("#{box}/box.json")
  program = ["#{root}/.venv/bin/sock-vm"].find { |path| File.executable?(path) } || "sock-vm"
  system(program, "box", box, out: :err) or abort "`sock-vm box` failed. Is sock-vm installed?"
end
facts = JSON.parse(File.read("#{box}/box.json"))

Vagrant.configure("2") do |config|
  config.vm.box = "sock-vm-#{facts['image'][0, 16]}"
  config.vm.box_url = "file://#{box}/sock-vm.box"
  config.vm.box_check_update = false
  config.vm.synced_folder ".", "/vagrant", disabled: true
  config.vm.allow_fstab_modification = false
  config.ssh.username = "agent"
  config.ssh.private_key_path = "#{box}/key"
  config.ssh.insert_key = false

  YAML.safe_load_file(facts["topology"])["hosts"].each do |name, host|
    config.vm.define name, primary: name == "parent" do |machine|
      host["addresses"].each_key do |network|
        machine.vm.network :private_network, auto_config: false, libvirt__network_name: "sock-vm-#{network}",
                                             libvirt__forward_mode: "veryisolated", libvirt__dhcp_enabled: false
      end

      machine.vm.provider :libvirt do |libvirt|
        libvirt.driver = facts["kvm"] ? "kvm" : "qemu"
        libvirt.cpu_mode = facts["kvm"] ? "host-passthrough" : "custom"
        libvirt.cpu_model = "qemu64" unless facts["kvm"]
        libvirt.cpu_feature name: "rdrand", policy: "require" unless facts["kvm"]
        libvirt.cpus = 1
        libvirt.memory = host.fetch("memory_mib", 768)
        libvirt.kernel = "#{box}/kernel"
        libvirt.initrd = "#{box}/#{name}.initramfs"
        libvirt.cmd_line = facts["command_line"]
        libvirt.graphics_type = "none"
        # No NAT. The host is still within reach on this network, so no agent is ever given it.
        libvirt.management_network_name = "sock-vm-management"
        libvirt.management_network_address = "192.168.177.0/24"
        libvirt.management_network_mode = "none"
        libvirt.management_network_mac = facts["macs"][name]
      end
    end
  end
end
