"""Large, repeatable workloads whose faults are known."""
