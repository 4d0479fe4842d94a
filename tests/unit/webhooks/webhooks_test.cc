#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "host/webhooks/certificate_sources.h"
#include "host/webhooks/listing.h"
#include "tests/support/fake_clock.h"

namespace davit::webhooks {
namespace {

using std::chrono::days;
using ::testing::HasSubstr;
using enum Decision::Action;

constexpr const char* kName = "davit.system.svc";

TEST(DecideTest, AWebhookNeedsEveryReplicaToComeButStaysWhileOneRestartsOrDiffers) {
  const Listing ready{"a", {{"/w", {"1", true}}}};
  const Listing starting{"b", {{"/w", {"1", false}}}};
  const Listing upgraded{"c", {{"/w", {"2", true}}}};
  const Listing without{"d"};
  EXPECT_EQ(Decide("/w", false, {ready, ready}).action, kRegister);
  EXPECT_EQ(Decide("/w", false, {ready, starting}).action, kKeep);
  EXPECT_EQ(Decide("/w", true, {ready, starting}).action, kRegister);
  EXPECT_EQ(Decide("/w", true, {ready, upgraded}).action, kKeep);
  EXPECT_EQ(Decide("/w", true, {ready, upgraded, without}).action, kRemove);
  EXPECT_EQ(Decide("/w", false, {ready, without}).reason, "the replica d does not have it");
}

// Replicas of different releases read each other's Leases.
TEST(ListingTest, ItsStoredFormIsStable) {
  const Listing listing{"a", {{"/w", {"1", true}}}, {"PEM"}};
  const std::string text =
      R"({"replica":"a","webhooks":{"/w":{"digest":"1","ready":true}},"authorities":["PEM"]})";
  EXPECT_EQ(listing.ToJson(), text);
  EXPECT_EQ(Listing::FromJson(json::JsonView::Trusted(text)), listing);
}

class CertificateTest : public ::testing::Test {
 protected:
  StoredCredentials New(const std::string& name = kName) const { return *Renew({}, name, now_); }

  test::FakeClock clock_;
  const net::WallTime now_ = WallTimeOf(clock_);
  ServingCertificate serving_{kName, clock_};
};

TEST_F(CertificateTest, ItIsRenewedAfterTwoThirdsOfItsLifeAndTheAuthorityBeforeItRunsOut) {
  const StoredCredentials first = New();
  EXPECT_FALSE(Renew(first, kName, now_ + days(240)));
  EXPECT_EQ(Renew(first, kName, now_ + days(245))->authorities, first.authorities);
  EXPECT_EQ(Renew(first, "127.0.0.1", now_)->authorities, first.authorities);
  EXPECT_NE(Renew(first, kName, now_ + days(3300))->authorities, first.authorities);

  StoredCredentials damaged = first;
  damaged.server.key = damaged.authority_key = New().server.key;
  const StoredCredentials repaired = *Renew(damaged, kName, now_);
  EXPECT_TRUE(serving_.Offer(repaired));
}

TEST_F(CertificateTest, ANewOneIsPresentedOnlyOnceEveryBundleHasTrustedItForAWhile) {
  const StoredCredentials old = New();
  const StoredCredentials next = New();
  ASSERT_TRUE(serving_.Offer(old));
  const auto first = serving_.current();
  ASSERT_TRUE(serving_.Offer(next));
  EXPECT_EQ(serving_.Authorities(), (std::set{old.authorities, next.authorities}));

  const std::string both = old.authorities + next.authorities;
  for (const auto& bundles : {std::set{old.authorities}, {old.authorities, both}, {both}}) {
    serving_.Step(bundles);
    EXPECT_EQ(serving_.current(), first);
    clock_.SleepFor(kPropagation, {});
  }
  serving_.Step({both});
  EXPECT_NE(serving_.current(), first);
  EXPECT_EQ(serving_.Authorities(), std::set{next.authorities});
}

TEST_F(CertificateTest, WhatTheApiServerWouldRefuseIsRefusedWithItsCause) {
  const StoredCredentials good = New();
  const StoredCredentials other = New("other.example");
  const auto refusal = [&](const Credentials& given) {
    return serving_.Offer(given).error().message;
  };
  EXPECT_THAT(refusal(other), HasSubstr("it is for other.example"));
  EXPECT_THAT(refusal({good.server, other.authorities}), HasSubstr("unknown authority"));
  EXPECT_THAT(refusal({{good.server.certificate, other.server.key}, good.authorities}),
              HasSubstr("does not belong"));
  EXPECT_THAT(refusal({good.server, ""}), HasSubstr("no PEM certificate"));
  clock_.SleepFor(days(366), {});
  EXPECT_THAT(refusal(good), HasSubstr("expired"));
  EXPECT_EQ(serving_.current(), nullptr);
}

}  // namespace
}  // namespace davit::webhooks
