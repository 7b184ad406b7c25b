const [filter, search, picked, order, shown, count, list, certificate] = [
  "filter", "search", "picked", "order", "shown", "count", "cards", "certificate",
].map((id) => document.getElementById(id));
const cards = [...list.children];
const choices = [...filter.querySelectorAll("select[name]")];
const ANY_FLAG = "any";
// The height in pixels that a certificate may fill: Letter's 279 mm, less the margins and a reserve.
const PAGE_HEIGHT = (240 / 25.4) * 96;
// A list of no more samples than this is opened when a dot of the triangle is clicked.
const MOST_OPENED = 3;
let words;

const idOf = (card) => card.querySelector("summary b").textContent;

function show() {
  const wanted = search.value.trim().toLowerCase();
  if (wanted) {
    words ??= cards.map((card) =>
      [...card.querySelectorAll("summary b, .shares tbody tr:not(.minor) th")]
        .map((name) => name.textContent.toLowerCase())
        .join("\n"),
    );
  }
  const places = picked.value && new Set(picked.value.split(" ").map(Number));
  const chosen = choices.filter(({ value }) => value);
  const fits = (card, { name, value }) =>
    value === ANY_FLAG ? name in card.dataset : card.dataset[name] === value;
  cards.forEach((card, place) => {
    card.hidden =
      (wanted && !words[place].includes(wanted)) ||
      (places && !places.has(place)) ||
      !chosen.every((choice) => fits(card, choice));
  });

  // This line is printed too, so that a list on paper says what it leaves out.
  const terms = chosen.map((choice) => `${choice.title}: ${choice.selectedOptions[0].text}`);
  if (wanted) terms.push(`Search: “${search.value.trim()}”`);
  if (places) terms.push("One dot of the triangle");
  const [some, all] = [cards.filter((card) => !card.hidden), cards].map(({ length }) =>
    length.toLocaleString("en"),
  );
  count.value = `Showing ${some} of ${all} samples. ${terms.join(". ")}.`;
  shown.hidden = !terms.length;
}

function sort() {
  const { compare } = new Intl.Collator("en", { numeric: true });
  const ranks = [...(choices.find(({ name }) => name === order.value)?.options ?? [])];
  const key = (card) => {
    if (order.value === "id") return idOf(card);
    // The verdicts that need a look come first, and samples without one last.
    const rank = ranks.findIndex(({ value }) => value === card.dataset[order.value]);
    return String(rank < 0 ? ranks.length : rank);
  };
  const keyed = cards.map((card) => [key(card), card]).sort(([a], [b]) => compare(a, b));
  list.replaceChildren(...keyed.map(([, card]) => card));
}

// Clear the filter, and set it to what a count or a dot stands for.
function showOnly({ column, value, places = "" }) {
  choices.forEach((choice) => (choice.value = choice.name === column ? value : ""));
  [search.value, picked.value] = ["", places];
  show();
  const left = cards.filter((card) => !card.hidden);
  if (places && left.length <= MOST_OPENED) left.forEach((card) => (card.open = true));
}

function printCertificate(card) {
  const { body } = document;
  const [top, title] = [scrollY, document.title];
  [body, card].forEach((each) => each.classList.add("certificate"));
  // Lay the certificate out on the screen for a moment, and shrink it if it is too long for a page.
  certificate.media = "all";
  body.style.setProperty("--zoom", Math.min(1, PAGE_HEIGHT / body.offsetHeight));
  certificate.media = "print";
  scrollTo(0, top);
  // Browsers name a saved PDF after the title.
  document.title = `Ancestry certificate of ${idOf(card)}`;
  const restore = () => {
    [body, card].forEach((each) => each.classList.remove("certificate"));
    document.title = title;
  };
  addEventListener("afterprint", restore, { once: true });
  print();
}

document.body.classList.add("scripted");
filter.hidden = cards.length === 1;
filter.addEventListener("input", ({ target }) => {
  if (target === order) return sort();
  picked.value = "";
  show();
});
document.addEventListener("click", ({ target }) => {
  if (target.matches(".card button")) printCertificate(target.closest("details"));
  const link = target.closest("[data-column], [data-places], #shown button");
  if (link) showOnly(link.dataset);
});
// After Back or a reload, the browser fills the menus in again without an input event. It does so
// just after this event.
addEventListener("pageshow", () =>
  setTimeout(() => {
    if (order.value) sort();
    show();
  }),
);
