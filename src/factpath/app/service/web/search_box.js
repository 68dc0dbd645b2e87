const formatEntityDetails = ({id, name, type, qualifier}, ...details) =>
  [...new Set([type.replaceAll("|", ", "), qualifier, id !== name && id, ...details])].filter(Boolean).join(" · ");

/** The input for names and questions. It suggests the entities that match the text, then "Ask", then passage search. */
class SearchBox {
  constructor(form, input, list) {
    Object.assign(this, {input, list, suggestions: [], activeIndex: 0});
    input.addEventListener("input", () => (this.pendingUpdate = this.updateSuggestions().catch(showError)));
    input.addEventListener("keydown", (event) => this.handleKeydown(event));
    input.addEventListener("blur", () => this.showSuggestions([]));
    list.addEventListener("mousedown", (event) => event.preventDefault()); // or the blur would hide the list first
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      await this.pendingUpdate;
      if (!this.suggestions.length) await this.updateSuggestions().catch(showError);
      if (this.suggestions.length) this.selectSuggestion(this.suggestions[this.activeIndex]);
    });
  }

  async updateSuggestions() {
    const inputValue = this.input.value;
    const query = inputValue.trim();
    const entities = query ? await getJson("complete", {prefix: query, top: 8}) : [];
    if (inputValue !== this.input.value || document.activeElement !== this.input) return;
    // `entities` match the whole text, up to a typo. Enter selects the first, unless a question mark was the typo.
    const isQuestion = /[?？]$/.test(query) && !entities.some(({name}) => foldText(name).includes(foldText(query)));
    this.showSuggestions(
      !query
        ? []
        : [
            ...entities.map((entity) => ({
              label: entity.name,
              hint: formatEntityDetails(entity),
              hash: buildViewHash("entity", entity.id),
            })),
            {label: "Ask", hint: query, hash: buildViewHash("ask", query)},
            {label: "Search the passages", hint: query, hash: buildViewHash("search", query)},
          ],
      isQuestion ? entities.length : 0,
    );
  }

  showSuggestions(suggestions, activeIndex = 0) {
    Object.assign(this, {suggestions, activeIndex});
    setChildren(
      this.list,
      suggestions.map((suggestion, index) =>
        createElement(
          "li",
          {
            id: `suggestion-${index}`,
            role: "option",
            "aria-selected": index === activeIndex,
            onclick: () => this.selectSuggestion(suggestion),
          },
          suggestion.label,
          createElement("small", null, suggestion.hint),
        ),
      ),
    ).hidden = !suggestions.length;
    this.input.setAttribute("aria-expanded", suggestions.length > 0);
    this.input.setAttribute("aria-activedescendant", suggestions.length ? `suggestion-${activeIndex}` : "");
  }

  selectSuggestion({hash}) {
    this.showSuggestions([]);
    openView(hash);
  }

  handleKeydown(event) {
    const offset = {ArrowDown: 1, ArrowUp: -1}[event.key];
    const count = this.suggestions.length;
    if (event.isComposing) return; // the keys belong to the input method, as in typing Chinese
    if (event.key === "Escape") this.showSuggestions([]);
    if (!offset || !count) return;
    event.preventDefault();
    this.showSuggestions(this.suggestions, (this.activeIndex + offset + count) % count);
  }
}

new SearchBox(getById("search-box"), getById("search-input"), getById("suggestions"));
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.closest("input, select, textarea")) return;
  event.preventDefault();
  getById("search-input").select();
});
