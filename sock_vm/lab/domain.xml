<domain type="$type" xmlns:qemu="http://libvirt.org/schemas/domain/qemu/1.0">
  <name>$name</name>
  <memory unit="MiB">$memory_mib</memory>
  <vcpu>$cpus</vcpu>
  <os>
    <type arch="x86_64" machine="pc">hvm</type>
    <kernel>$kernel</kernel>
    <initrd>$initramfs</initrd>
    <cmdline>$command_line</cmdline>
  </os>
  <features>
    <acpi/>
    <apic/>
    <vmport state="off"/>
    $features
  </features>
  $cpu
  <clock offset="utc">
    <timer name="hpet" present="yes"/>
  </clock>
  <pm>
    <suspend-to-mem enabled="no"/>
    <suspend-to-disk enabled="no"/>
  </pm>
  <devices>
    <emulator>$emulator</emulator>
    <disk type="file" device="disk">
      <driver name="qemu" type="qcow2" cache="unsafe" error_policy="stop"/>
      <source file="$overlay"/>
      $backing
      <target dev="vda" bus="virtio"/>
    </disk>
    <controller type="usb" model="none"/>
    <controller type="virtio-serial" ports="5"/>
    $console
    $channels
    <memballoon model="none"/>
  </devices>
  <qemu:commandline>
    $arguments
  </qemu:commandline>
</domain>
