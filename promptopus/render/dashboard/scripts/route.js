// The address after `#` names the view and its settings, as in `#/case?id=refund`.

function currentRoute() {
  const [, view = "", query = ""] = location.hash.match(/^#\/([^?]*)\??(.*)$/) ?? [];
  return { view, params: Object.fromEntries(new URLSearchParams(query)) };
}

function linkTo(view, params = {}) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString();
  return `#/${view}${query && "?"}${query}`;
}

/** Changes the address without drawing the view again, or adding a step to Back. */
function rememberRoute(view, params) {
  history.replaceState(null, "", linkTo(view, params));
}
