# The defaults and recipes of release 0.2.0, whose RUNs do not record which of their settings the user gave.
# scenessl/training/resuming.py reads this to resume them. It is a record, so it never changes.
pretrain:
  defaults: {steps: null, epochs: 100.0, least_steps: 0, batch: 128, accumulate: 1, seed: 0, optimizer.name: sgd,
    optimizer.rate: 0.03, optimizer.rate_batch: null, optimizer.weight_decay: 0.0001, optimizer.schedule: cosine,
    optimizer.warmup: 0.0, precision: auto, workers: null, compile: false, log_every: 10, save_every: 200, validate_every: 500,
    tensorboard: false, encoder.backbone: resnet50.a1_in1k, encoder.pretrained: true, encoder.fusion: stack, encoder.size: 224,
    encoder.framing: whole, encoder.frozen: 0, objective.name: moco, objective.hidden: 2048, objective.dim: 2048,
    objective.batch_norm: null, objective.temperature: 0.07, objective.momentum: 0.999, objective.queue: 65536,
    objective.queue_keys: own, positives.name: soft_centre, positives.clusters: null, positives.own_weight: 0.5,
    positives.window: 8, positives.warmup: 0.0, positives.scope: process, augmentation.asymmetric: true, augmentation.min_area: 0.2,
    augmentation.jitter: 0.5, augmentation.grey: 0.2, augmentation.blur: 0.5, split: train, clip_shuffling: true,
    clip_length: 16}
  recipes:
    adapt: {epochs: 10.0, batch: 32, optimizer.name: adamw, optimizer.rate: 3.0e-05, optimizer.weight_decay: 0.0,
      optimizer.warmup: 0.1, validate_every: 100, encoder.backbone: vit_small_patch14_dinov2.lvd142m, encoder.fusion: pool,
      encoder.frozen: 10, objective.hidden: 1024, objective.dim: 256, objective.batch_norm: true, objective.temperature: 0.2,
      objective.momentum: 0.99, objective.queue: 4096, clip_length: 8}
    demo: {steps: 900, batch: 64, optimizer.name: adamw, optimizer.rate: 0.005, optimizer.weight_decay: 0.05, optimizer.warmup: 0.05,
      encoder.backbone: test_resnet, encoder.pretrained: false, encoder.size: 48, encoder.framing: centre, objective.hidden: 256,
      objective.dim: 64, objective.batch_norm: true, objective.temperature: 0.2, objective.momentum: 0.97, objective.queue: 1024,
      positives.warmup: 0.4, augmentation.asymmetric: false, augmentation.min_area: 0.35, augmentation.jitter: 1.0,
      augmentation.grey: 0.35, clip_length: 4}
    scrl: {batch: 1024, optimizer.rate_batch: 1024, save_every: 1000, encoder.framing: centre}
    shotcol: {batch: 1024, optimizer.rate_batch: 1024, save_every: 1000, encoder.framing: centre, positives.name: nearest,
      augmentation.asymmetric: false}
    smoke: {steps: 20, batch: 16, log_every: 2, save_every: 4, encoder.backbone: test_resnet, encoder.pretrained: false,
      encoder.size: 64, objective.hidden: 128, objective.dim: 64, objective.momentum: 0.99, objective.queue: 256,
      clip_length: 4}
finetune:
  defaults: {steps: null, epochs: 10.0, least_steps: 300, batch: 8, accumulate: 1, seed: 0, optimizer.name: adamw,
    optimizer.rate: 0.002, optimizer.rate_batch: null, optimizer.weight_decay: 0.0, optimizer.schedule: cosine,
    optimizer.warmup: 0.05, precision: auto, workers: null, compile: false, log_every: 10, save_every: 200, validate_every: null,
    tensorboard: false, head.name: relational, head.width: 1.0, head.prior: 50.0, boundary_weight: 1.0, scene_shuffling: false,
    choose_by: ap, uncertain: boundary, pretext: none, pretext_steps: null}
  recipes:
    bassl: {epochs: 20.0, least_steps: 0, batch: 1024, optimizer.rate: 0.0001, optimizer.warmup: 0.0, head.name: transformer,
      boundary_weight: 11.0}
    scrl: {epochs: 200.0, least_steps: 0, batch: 12, optimizer.name: sgd, optimizer.rate: 0.1, optimizer.weight_decay: 0.0001,
      optimizer.schedule: steps, optimizer.warmup: 0.0, head.name: bilstm, boundary_weight: 4.0, scene_shuffling: true,
      choose_by: f1}
    shotcol: {epochs: 20.0, batch: 256, optimizer.rate: 0.0003, optimizer.weight_decay: 0.05, head.name: mlp, boundary_weight: 4.0}
actions:
  defaults: {steps: null, epochs: 40.0, least_steps: 300, batch: 16, accumulate: 1, seed: 0, optimizer.name: adamw,
    optimizer.rate: 0.001, optimizer.rate_batch: null, optimizer.weight_decay: 0.01, optimizer.schedule: cosine,
    optimizer.warmup: 0.05, precision: auto, workers: null, compile: false, log_every: 10, save_every: 200, validate_every: null,
    tensorboard: false, method: backtal, backtal.length: null, backtal.width: 256, backtal.dropout: 0.7, backtal.top: 0.125,
    backtal.separation_top: 0.125, backtal.click_weight: 1.0, backtal.separation_weight: 1.0, backtal.affinity_weight: 0.8,
    backtal.affinity_convolution: true, backtal.sparsity: 0.0001, backtal.class_threshold: 0.1, backtal.last_threshold: 0.225,
    backtal.margin: 0.25, backtal.class_weight: 0.2, backtal.magnitude_proposals: false, backtal.trim: 0.0, backtal.whole_video: null,
    backtal.suppression: 0.55, scnn.shortest: null, scnn.longest: null, scnn.per_octave: 2, scnn.step: 0.25, scnn.samples: 16,
    scnn.context: 0.25, scnn.width: 128, scnn.positive: 0.7, scnn.background: 0.3, scnn.proposal_threshold: 0.7,
    scnn.classification: true, scnn.overlap_weight: 1.0, scnn.overlap_power: 0.25, scnn.prior: true, scnn.suppression: 0.4}
  recipes:
    backtal: {log_every: 20}
    backtal_activitynet: {epochs: 25.0, least_steps: 0, batch: 128, seed: 5, optimizer.name: adam, optimizer.rate: 0.0002,
      optimizer.weight_decay: 0.0005, optimizer.schedule: constant, optimizer.warmup: 0.0, backtal.length: 100,
      backtal.width: 2048, backtal.top: 0.6, backtal.separation_top: 0.2, backtal.separation_weight: 0.1, backtal.last_threshold: 0.125,
      backtal.margin: 20.0, backtal.class_weight: 0.6, backtal.trim: 0.02, backtal.whole_video: 0.6, backtal.suppression: 0.7}
    backtal_hacs: {epochs: 8.0, least_steps: 0, batch: 64, seed: 5, optimizer.name: adam, optimizer.rate: 0.0001,
      optimizer.weight_decay: 0.0005, optimizer.schedule: constant, optimizer.warmup: 0.0, backtal.length: 200,
      backtal.width: 2048, backtal.top: 0.6, backtal.separation_top: 0.2, backtal.separation_weight: 0.1, backtal.class_threshold: 0.075,
      backtal.last_threshold: 0.175, backtal.margin: 200.0, backtal.class_weight: 0.6, backtal.trim: 0.02, backtal.whole_video: 0.6,
      backtal.suppression: 0.71}
    backtal_thumos: {least_steps: 0, seed: 38, optimizer.name: adam, optimizer.rate: 0.0001, optimizer.weight_decay: 0.0005,
      optimizer.schedule: constant, optimizer.warmup: 0.0, backtal.length: 750, backtal.width: 2048, backtal.class_threshold: 0.25,
      backtal.magnitude_proposals: true}
    scnn: {epochs: 20.0, least_steps: 500, batch: 64, log_every: 20, method: scnn}
    scnn_thumos: {epochs: 20.0, batch: 64, method: scnn, scnn.shortest: 0.64, scnn.longest: 20.48, scnn.per_octave: 1,
      scnn.context: 0.0, scnn.width: 512}
