davit_add_test(e2e_shipping LABEL e2e SOURCES images_test.cc registry.cc replicas_test.cc
  LIBRARIES davit_deploy_support davit_puppet DEPENDS davit lease-labeler nodeca-daemon pod-census)

if(NOT DAVIT_SANITIZE)
  davit_add_test(slow_helm LABEL slow SOURCES helm_test.cc kubelet.cc registry.cc
    LIBRARIES davit_deploy_support DEPENDS davit lease-labeler nodeca-daemon notice-board vip-release)
endif()
