# Arguments of Lightning's Trainer; add others as +trainer.NAME=VALUE. null leaves one unset.
accelerator: auto
devices: 1
precision: auto  # bfloat16 where the hardware has it, else float32
max_steps: null  # either of these takes the place of fit.steps
max_epochs: null
accumulate_grad_batches: null
gradient_clip_val: null
strategy: null   # on several devices, DDP in spawned processes
num_nodes: null
