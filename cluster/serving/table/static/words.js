// Every text on the page, as [English, Chinese]. {0} stands for a value.

const WORDS = {
  otherLanguage: ["中文", "English"],
  guandan: ["Guandan", "掼蛋"],
  doudizhu: ["Doudizhu", "斗地主"],
  sitDown: ["Take a seat", "入座"],
  game: ["Game", "游戏"],
  yourName: ["Your name (optional)", "你的名字（可不填）"],
  start: ["Deal", "发牌"],
  newTable: ["New table", "换桌"],
  backToTable: ["Back to the table", "回到牌桌"],
  you: ["You", "你"],
  person: ["Person", "玩家"],
  next: ["Right", "下家"],
  previous: ["Left", "上家"],
  partner: ["Partner", "对家"],
  seat: ["Seat {0}", "{0} 号位"],
  landlord: ["Landlord", "地主"],
  peasant: ["Peasant", "农民"],
  place0: ["Out first", "头游"],
  place1: ["Second", "二游"],
  place2: ["Third", "三游"],
  place3: ["Last", "末游"],
  cardsLeft: ["{0} left", "剩 {0} 张"],
  level: ["Level {0}", "打 {0}"],
  teamLevels: ["Us {0} · Them {1}", "我方 {0} · 对方 {1}"],
  stake: ["Stake {0}", "{0} 分"],
  tally: ["Won {0} · Lost {1} · Score {2}", "胜 {0} · 负 {1} · 得分 {2}"],
  wild: ["wild", "配"],
  SB: ["small joker", "小王"],
  HR: ["big joker", "大王"],
  joker: ["JOKER", "王"],

  play: ["Play", "出牌"],
  give: ["Give", "给牌"],
  hint: ["Hint", "提示"],
  clear: ["Clear", "重选"],
  sort: ["Sort", "理牌"],
  nextDeal: ["Next deal", "下一局"],
  bid: ["Bid {0}", "{0} 分"],
  noBid: ["No bid", "不叫"],
  to_lead: ["Your lead.", "请出牌。"],
  to_follow: ["Beat it, or pass.", "请压牌，或者不出。"],
  to_pass: ["Nothing in your hand beats it.", "没有牌能大过它。"],
  to_bid: ["Your bid.", "请叫分。"],
  to_tribute: ["Pay tribute: your highest card that is not wild.", "请进贡：逢人配以外最大的一张。"],
  to_return: ["Return a low card.", "请还贡一张小牌。"],
  gave: ["{0} gave {1}", "{0}给{1}"],
  tributeRefused: ["No tribute: the payers hold both big jokers.", "抗贡：进贡方有两张大王。"],
  won: ["You won this deal: {0}.", "本局你赢了：{0}。"],
  lost: ["You lost this deal: {0}.", "本局你输了：{0}。"],
  drawn: ["Nobody scores this deal.", "本局不计分。"],
  wonMatch: ["Your side passed A and won the match!", "我方过 A，赢得整场比赛！"],
  lostMatch: ["The other side passed A and won the match.", "对方过 A，赢得整场比赛。"],
  unsaved: ["This deal could not be saved; the server's terminal says why.", "本局未能保存，原因见服务器终端。"],
  chance: ["{0} to win", "胜率 {0}"],
  expected: ["score {0}", "期望得分 {0}"],
  leaves: ["plays left: {0}", "还剩 {0} 手"],
  playsSoFar: ["Plays so far", "出牌记录"],
  playKeys: [
    "← → move · Space picks · type a rank to pick it · Enter plays · P passes · H hints · S sorts · Esc clears",
    "← → 移动 · 空格选牌 · 输入点数选牌 · 回车出牌 · P 不出 · H 提示 · S 理牌 · Esc 重选",
  ],

  pickCards: ["Pick some cards first.", "请先选牌。"],
  not_a_play: ["Those cards do not make a play.", "这些牌不成牌型。"],
  must_lead: ["It is your lead, so you cannot pass.", "轮到你先出，不能不出。"],
  too_weak: ["{0} does not beat {1}.", "{0}大不过{1}。"],
  wrong_gift: ["Give one of these cards: {0}", "只能给其中一张：{0}"],
  ambiguous: ["What does the wild stand for?", "逢人配当作什么？"],
  offline: ["The server does not answer. Is it still running?", "服务器没有响应，它还在运行吗？"],
  gone: ["That table is closed. Its finished deals are saved.", "那张牌桌已关闭，打完的牌局都已保存。"],

  deal: ["Deal", "牌局"],
  move: ["Move", "步数"],
  earlier: ["◀ Back", "◀ 上一步"],
  later: ["Next ▶", "下一步 ▶"],
  earlierMark: ["◀ Mark", "◀ 上个失误"],
  laterMark: ["Mark ▶", "下个失误 ▶"],
  seenFrom: ["Seen from", "视角"],
  toMove: ["Move {0} of {1}: {2}", "第 {0} / {1} 步：{2}"],
  played: ["Played", "实战"],
  preferred: ["{0} prefers", "{0} 的选择"],
  muchBetter: ["Much better, says {0}", "{0} 认为好得多"],
  finalScores: ["The deal is over. Scores by seat: {0}", "本局结束。各座位得分：{0}"],
  plotTitle: [
    "Chance to win, as each seat could judge it. A red mark is a move with a much better alternative.",
    "各座位自己所见的胜率。红点表示那一步有好得多的选择。",
  ],
  replayKeys: ["← → step · ↑ ↓ jump between marks", "← → 逐步查看 · ↑ ↓ 跳到失误"],

  Pass: ["Pass", "不出"],
  Single: ["Single", "单张"],
  Pair: ["Pair", "对子"],
  Trips: ["Triple", "三同张"],
  ThreeWithTwo: ["Full house", "三带二"],
  Straight: ["Straight", "顺子"],
  ThreePair: ["Three pairs", "三连对"],
  TwoTrips: ["Two triples", "钢板"],
  Bomb: ["Bomb", "炸弹"],
  StraightFlush: ["Straight flush", "同花顺"],
  FourKings: ["Four jokers", "天王炸"],
  Tribute: ["Tribute", "进贡"],
  Return: ["Return", "还贡"],
  Trio: ["Trio", "三张"],
  TrioWithSingle: ["Trio with a single", "三带一"],
  TrioWithPair: ["Trio with a pair", "三带二"],
  PairChain: ["Pair chain", "连对"],
  Aeroplane: ["Aeroplane", "飞机"],
  AeroplaneWithSingles: ["Aeroplane with singles", "飞机带单"],
  AeroplaneWithPairs: ["Aeroplane with pairs", "飞机带对"],
  FourWithSingles: ["Four with singles", "四带二"],
  FourWithPairs: ["Four with pairs", "四带两对"],
  Shuttle: ["Shuttle", "航天飞机"],
  Rocket: ["Rocket", "王炸"],
};

let isChinese = (localStorage.language ?? navigator.language).startsWith("zh");

export const word = (key, ...values) =>
  (WORDS[key]?.[Number(isChinese)] ?? key).replace(/\{(\d)\}/g, (_, place) => values[place]);

export function translatePage() {
  document.documentElement.lang = isChinese ? "zh" : "en";
  for (const element of document.querySelectorAll("[data-word]")) element.textContent = word(element.dataset.word);
  for (const element of document.querySelectorAll("[data-label]")) element.ariaLabel = word(element.dataset.label);
}

export function switchLanguage() {
  isChinese = !isChinese;
  localStorage.language = isChinese ? "zh" : "en";
}

export const rankName = (rank) => ({ T: "10", B: word("SB"), R: word("HR") })[rank] ?? rank;
export const signed = (number, digits = 0) => `${number < 0 ? "−" : number > 0 ? "+" : ""}${Math.abs(number).toFixed(digits)}`;
export const failure = (error) => (error.status === 0 ? word("offline") : (error.detail ?? String(error)));

export function playName({ type, rank }) {
  if (type === "Bid") return word(Number(rank) ? "bid" : "noBid", rank);
  const needsRank = !["Pass", "Rocket", "FourKings", "Tribute", "Return"].includes(type);
  return needsRank ? `${word(type)} (${rankName(rank)})` : word(type);
}
