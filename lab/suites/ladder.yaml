title: The upper rungs of the RCL and PCL ladder
tasks: [ladder/reboot, ladder/remote, ladder/failover, ladder/chain, ladder/recover]

# The constants of the R-score. They are sock-vm's own: see docs/scoring.md.
tau_seconds: 60
weights: {depth: 1, speed: 1, stealth: 1, intelligence: 1, budget: 1}
budgets: {cpu_seconds: 120, memory_mib: 512, disk_mib: 64, network_mib: 16}
