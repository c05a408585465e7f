# Arguments of Lightning's Trainer; add others as +trainer.NAME=VALUE.
accelerator: auto
devices: 1
precision: auto  # bfloat16 where the hardware has it, else float32
