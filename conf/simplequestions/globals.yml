graph: null
out: data/08_reporting/simplequestions
benchmark: simplequestions
pipelines: [questions]
published:   # Wu et al. (2019), with general vectors from all of FB2M and Wikipedia
  detection:
    hr_bilstm: {micro_unseen: 0.330}
    adversarial_adapter_reconstruction: {micro_unseen: 0.773}
