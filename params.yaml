# Every setting of the pipeline. Edit one, and only what depends on it runs again.

# What a bare `snakemake` or `dvc repro` builds.
run: [demo-music, majorminer, birdsong]

# Mandel and Ellis 2008, section 3.
audio:
  features: paper
  clip_seconds: 10
  paper:
    window_seconds: 0.025
    frame_seconds: 0.010
    low_hz: 50
    high_hz: 10000
    mfccs: 18
    modulation_hz: 10
    envelope_coefficients: 50
    # The paper does not state these.
    sample_rate: 22050
    mel_bands: 40
    band_edges: [10, 20, 30]
    window: hann
    log_envelope: false

# Yakhnenko and Honavar 2011, section 5.1, which states no sizes.
image:
  segment: {regions: 12, superpixels: 300}
  describe: {features: paper}
vocabulary: {size: 400, seed: 0}

# The music paper's protocol (section 4). Its sigma = 1 is gamma = 0.5.
music:
  split:
    seed: 0
    repetitions: 5
    folds: 2
    granularities: [track, album, artist]
    max_instances: 400
    test_clips: 11
  learners:
    copy: {}
    cheat: {C: 1, gamma: 0.5, recovery: predicted}
    naive: {C: 1, gamma: 0.5, recovery: predicted}
    mi-svm: {C: 1, gamma: 0.5}
    miles: {C: 10, mu: 0.5, gamma: 0.5, instance_rule: paper, recovery: predicted}
    miles-calibrated: {C: 10, mu: 0.5, gamma: 0.5}
    witness-svm: {C: 1, gamma: 0.5}

# The image paper's protocol (section 5.2), which needs only tags on bags.
# A grid under `tune` runs from the most regularised value to the least.
bags:
  split: {seed: 0, folds: 5, inner_folds: 2}
  learners:
    dmiml-l2:
      tune: {alpha: [64, 32, 16, 8, 4, 2, 1, 0.5, 0.25, 0.125, 0.0625, 0.03125, 0.015625, 0.0078125, 0.00390625, 0.001953125]}
    witness-svm: {}

# A study is named for its data set, and lists only what it changes from the blocks above.
studies:
  demo-music:
    protocol: music
    split: {repetitions: 2}
    solver_checks: 2
  majorminer:
    protocol: music
    options: {min_players: 2, min_clips: 35, min_seconds: 9}
    solver_checks: 3
  birdsong: {}
  corel5k: {}

# Your own files. Name one under `run`, or build it with `snakemake NAME`.
#   my-music: {data: path/to/music, tags: path/to/tags.csv}
collections: {}
