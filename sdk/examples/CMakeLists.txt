davit_add_example(pod-census pod-census/pod_census.cc)
davit_add_example(namespace-ca namespace-ca/namespace_ca.cc)
