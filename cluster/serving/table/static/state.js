// All that the page knows. Nothing else holds state, and every change goes through `update`, which draws the page again.

const SLOW = 400; // ms, before the page says that it is waiting

export const remembered = (key, otherwise, storage = localStorage) => JSON.parse(storage.getItem(`shangyou.${key}`)) ?? otherwise;
export const remember = (key, value, storage = localStorage) => storage.setItem(`shangyou.${key}`, JSON.stringify(value));

export const state = {
  isChinese: remembered("isChinese", navigator.language.startsWith("zh")),
  hasCounter: remembered("hasCounter", true),
  canPlay: true, // false on the server of `shangyou replay`
  page: null, // the module that draws the address
  own: null, // that page's state
  message: null, // { key, values, isError }, so that it follows the language
  dialog: null, // the name of one that is open
  request: null, // "sent", or "slow" once it has taken long
};

let draw = () => {};
export const drawWith = (drawing) => (draw = drawing);

export function update(changes = {}, target = state) {
  Object.assign(target, changes);
  draw();
}

export const updateOwn = (changes) => update(changes, state.own);
export const say = (key, values = [], isError = false) => update({ message: { key, values, isError } });

// A refusal is thrown as the server's JSON with its `status`, which is 0 if there was no answer.
export async function call(path, body, method = body ? "POST" : "GET") {
  const options = { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, options).catch(() => Promise.reject({ status: 0 }));
  const content = await response.json().catch(() => ({}));
  if (!response.ok) throw { ...content, status: response.status };
  return content;
}

export function explain({ status, reason, plays }) {
  say(reason || { 0: "offline", 403: "forbidden" }[status] || (status < 500 ? "refused" : "broken"), plays ?? [], true);
}

// An answer that comes after its page was left, or after a later request was made, is dropped.
let latest = null;
export async function ask(asking, onAnswer, onRefusal = explain) {
  const own = state.own;
  const timer = (latest = setTimeout(() => isWanted() && update({ request: "slow" }), SLOW));
  const isWanted = () => state.own === own && latest === timer;
  update({ request: "sent" });
  const [handle, outcome] = await asking.then((answer) => [onAnswer, answer], (refusal) => [onRefusal, refusal]);
  clearTimeout(timer);
  if (!isWanted()) return;
  state.request = null;
  handle(outcome);
  update();
}
