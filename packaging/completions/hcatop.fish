HCATOP_COMPLETE=fish hcatop | source
