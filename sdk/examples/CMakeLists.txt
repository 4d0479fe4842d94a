davit_add_example(pod-census pod-census/pod_census.cc)
davit_add_example(namespace-ca namespace-ca/namespace_ca.cc)
davit_add_example(notice-board notice-board/notice_board.cc)
install(FILES notice-board/crd.yaml DESTINATION lib/davit/examples RENAME notice-board-crd.yaml)
