#include "tests/e2e/level2/level2_test.h"

namespace davit::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class CrdsCommandTest : public PuppetTest {
 protected:
  static Json Carrying(Puppet& puppet, const Json& crd) {
    puppet.manifest().Merge({{"abiLevel", 2}, {"crds", Json::Array({crd})}});
    return puppet.Entry();
  }

  Puppet first_{"first", ns()};
  Puppet second_{"second", ns()};
};

TEST_F(CrdsCommandTest, KubectlReadsFromItsOutputWhatTheFileSaid) {
  ApplyOutputOf(
      {"crds"},
      ConfigWith({{{"name", "caller"}, {"path", CALLER}, {"config", {{"namespace", "a"}}}}}));

  const Json schema = client()
                          .Get({"apiextensions.k8s.io/v1", "CustomResourceDefinition", "",
                                "widgets.level2.example.com"})
                          .At("spec.versions[0].schema.openAPIV3Schema");
  EXPECT_EQ(schema["description"],
            "Text that YAML could misread: no # ${HOME} @x@ \\ \"\u00e9\" \u2028 \U0001F600");
  EXPECT_EQ(schema.At("properties.spec.properties.mode.enum"), Json::Array({"on", "off", "1e3"}));
  EXPECT_EQ(schema.At("properties.spec.properties.parts.items.properties.count.default"), 1);
}

TEST_F(CrdsCommandTest, ASharedCrdIsPrintedOnceAndADisabledPluginsNotAtAll) {
  const Json crd = testing::SchemalessCrd("a.example.com", "Apple", "apples");
  const Json other = testing::SchemalessCrd("a.example.com", "Pear", "pears");
  const std::string both = "---\n" + crd.Dump() + "\n---\n# Nothing.\n---\n" + other.Dump();
  const Json carrier = Carrying(first_, crd);
  Json entry = Carrying(second_, both);

  EXPECT_EQ(testing::ParseCrds(Davit({"crds"}, ConfigWith({carrier, entry})).out),
            (std::vector{crd, other}));
  EXPECT_EQ(
      testing::ParseCrds(Davit({"crds"}, ConfigWith({carrier, entry.Set("enabled", false)})).out),
      std::vector{crd});
}

TEST_F(CrdsCommandTest, AFileFromKubectlGetOrWithYesAndNoGivesTheSameCrd) {
  const Json crd = testing::SchemalessCrd(ns() + ".example.com", "Apple", "apples");
  client().InstallCrd(crd);
  std::string saved =
      cluster()
          .Kubectl({"get", "crd", Key::Of(crd).name, "-o", "yaml", "--show-managed-fields"})
          .out;
  const std::string served = "served: true";
  saved.replace(saved.find(served), served.size(), "served: yes");
  client().Delete(crd);
  ASSERT_TRUE(Eventually([&] { return !client().Find(crd); }));

  ApplyOutputOf({"crds"}, ConfigWith({Carrying(first_, saved)}));

  EXPECT_EQ(client().Get(crd).At("spec.versions"), crd.At("spec.versions"));
}

TEST_F(CrdsCommandTest, TwoDefinitionsOfOneNameAreRefused) {
  Json crd = testing::SchemalessCrd("a.example.com", "Apple", "apples");
  const Json entry = Carrying(first_, crd);

  const auto result =
      Davit({"crds"}, ConfigWith({entry, Carrying(second_, crd.Set("spec.scope", "Cluster"))}));

  EXPECT_EQ(result.status, 2);
  EXPECT_EQ(result.out, "");
  EXPECT_THAT(result.err, AllOf(HasSubstr("first and second"), HasSubstr("apples.a.example.com")));
}

TEST_F(CrdsCommandTest, WhatIsNoCrdIsRefusedWithItsPlace) {
  const auto refusal = [&](const Json& crd) {
    return Davit({"check"}, ConfigWith({Carrying(first_, crd)})).err;
  };

  EXPECT_THAT(refusal("\nkind: Deployment"),
              HasSubstr("crds[0]:2:1: kind must be CustomResourceDefinition"));
  EXPECT_THAT(refusal("a:\n\tb: c"), HasSubstr("a tab cannot indent YAML"));
  EXPECT_THAT(refusal(""), HasSubstr("holds no CustomResourceDefinition"));
  EXPECT_THAT(refusal(testing::SchemalessCrd("g.io", "A", "as").Set("metadata.name", "as")),
              HasSubstr(R"(metadata.name must be "as.g.io")"));
}

}  // namespace
}  // namespace davit::test
