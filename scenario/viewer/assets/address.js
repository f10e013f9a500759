// The view is in the address, as `#412?outcome=Reward+0&with=7`, so a reload or a shared link shows the same.

function readAddress() {
  const [episode, ...query] = location.hash.slice(1).split("?");
  return { episode, settings: new URLSearchParams(query.join("?")) };
}

function addressOf(episode, settings) {
  const query = String(new URLSearchParams(settings.filter(([, value]) => value)));
  return `#${episode}${query && "?"}${query}`;
}
