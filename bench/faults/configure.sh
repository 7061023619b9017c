#!/bin/bash
# Healthy: probes that crash, fail, time out or are missing only choose the defaults.
./job || echo "no wide vectors"
vendor-smi --list || echo "no accelerator"
timeout -s KILL 0.2 sleep 30 || echo "no licence server"
ls site.conf || echo "no site settings"
yes | head -n 1
echo "configured"
