#include "host/webhooks/listing.h"

#include "host/base/text.h"
#include "host/json/json_writer.h"

namespace davit::webhooks {

Listing Listing::FromJson(json::JsonView json) {
  Listing listing{.replica = json["replica"].String()};
  for (const auto& [path, entry] : json["webhooks"].Members()) {
    listing.webhooks[path.String()] = {entry["digest"].String(), entry["ready"].IsTrue()};
  }
  for (const json::JsonView authority : json["authorities"].Elements()) {
    listing.authorities.insert(authority.String());
  }
  return listing;
}

std::string Listing::ToJson() const {
  json::JsonWriter out;
  out.BeginObject().Member("replica", replica).Key("webhooks").BeginObject();
  for (const auto& [path, entry] : webhooks) {
    out.Key(path).BeginObject().Member("digest", entry.digest).Member("ready", entry.ready);
    out.EndObject();
  }
  return out.EndObject().ArrayMember("authorities", authorities).EndObject().Take();
}

Decision Decide(const std::string& path, bool registered, const std::vector<Listing>& replicas) {
  using enum Decision::Action;
  Decision decision;
  for (const Listing& listing : replicas) {
    const std::string who =
        &listing == &replicas.front() ? "this replica" : "the replica " + listing.replica;
    const auto entry = listing.webhooks.find(path);
    if (entry == listing.webhooks.end()) return {kRemove, who + " does not have it"};
    if (entry->second.digest != replicas.front().webhooks.at(path).digest) {
      decision = {kKeep, who + " has another version of it"};
    } else if (!registered && !entry->second.ready) {
      decision = {kKeep, who + " cannot serve it yet"};
    }
  }
  return decision;
}

std::string CaBundle(const std::vector<Listing>& replicas) {
  std::set<std::string> all;
  for (const Listing& listing : replicas) {
    all.insert(listing.authorities.begin(), listing.authorities.end());
  }
  return base::Join({all.begin(), all.end()}, "");
}

}  // namespace davit::webhooks
