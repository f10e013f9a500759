SHOP = """scenario shop { domain: mcp }
hidden { stock: {pens: 5}, sold: [] }
tool sell(item: "pens" | "ink" "What to sell.", count: int = 1) {
  stock[item] -= count
  sold += [item]
  return {left: stock[item]}
}
tool shout(text: str) { return text }
tool review() { return simulate("A short review.") }
task { prompt: "Sell two pens.", answer: "three left", max_turns: 5 }
reward sales { score: stock.pens == 3 }
"""
