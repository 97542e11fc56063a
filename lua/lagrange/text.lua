-- Text and numbers for people to read: encodings, LaTeX escapes and rounding in any locale.
local system = require("lagrange.core").internal

local M = {}

local CHARACTER = "[^\128-\191][\128-\191]*" -- of UTF-8

---The text itself if it is UTF-8, else read as Latin-1 (Windows-1252).
---@param text string
---@return string
function M.utf8(text)
  return system.is_utf8(text) and text or system.to_utf8(text, "CP1252")
end

---The number of characters in UTF-8 text.
---@param text string
---@return integer
function M.width(text)
  return select(2, text:gsub("[^\128-\191]", ""))
end

---The text, cut to at most `width` characters.
---@param text string
---@param width integer
---@return string
function M.shorten(text, width)
  if M.width(text) <= width then
    return text
  end
  return text:match("^" .. CHARACTER:rep(width - 3)) .. "..."
end

---@param text string
---@return string
function M.trim(text)
  local first = text:find("[^ \t\r\n]")
  return first and text:match("^.*[^ \t\r\n]", first) or ""
end

---Breaks words into lines.
---@param words string
---@param width integer
---@param first? string what opens the first line
---@param rest? string what opens the others
---@return string
function M.wrap(words, width, first, rest)
  local lines, line, empty = {}, first or "", true
  for word in words:gmatch("[^ ]+") do
    if not empty and M.width(line) + 1 + M.width(word) > width then
      lines[#lines + 1], line, empty = line, rest or "", true
    end
    line, empty = line .. (empty and "" or " ") .. word, false
  end
  lines[#lines + 1] = line
  return table.concat(lines, "\n")
end

---`format:format(x)`, with a point whatever the locale.
---@param format string for one number, with no other text
---@param x number
---@return string
function M.number(format, x)
  return (format:format(x):gsub(",", "."))
end

local latex_escapes = {
  ["\\"] = "\\textbackslash{}", ["^"] = "\\textasciicircum{}", ["~"] = "\\textasciitilde{}",
  ["<"] = "\\textless{}", [">"] = "\\textgreater{}", ["|"] = "\\textbar{}", ["{"] = "\\{",
  ["}"] = "\\}", ["$"] = "\\$", ["&"] = "\\&", ["#"] = "\\#", ["%"] = "\\%", ["_"] = "\\_",
  ["["] = "{[}", ["]"] = "{]}", ["*"] = "{*}", ["\n"] = " ", ["\r"] = " ",
  ["−"] = "\\ensuremath{-}",
}

-- pdflatex refuses Greek letters and mathematical signs in text.
for letter, name in
  ([[α alpha β beta γ gamma δ delta ε varepsilon ζ zeta η eta θ theta ι iota
  κ kappa λ lambda μ mu ν nu ξ xi π pi ρ rho σ sigma τ tau υ upsilon φ varphi χ chi ψ psi ω omega
  Γ Gamma Δ Delta Θ Theta Λ Lambda Ξ Xi Π Pi Σ Sigma Φ Phi Ψ Psi Ω Omega
  ϑ vartheta ϕ phi ϵ epsilon ℓ ell ≤ leq ≥ geq ≠ neq ≈ approx ≡ equiv ∼ sim ∝ propto ≪ ll ≫ gg
  ∞ infty ∂ partial ∇ nabla ∆ Delta √ surd ∫ int ∑ Sigma ⋅ cdot ∓ mp ⊥ perp ∥ parallel ∠ angle
  ]]):gmatch("([\128-\255]+) ([A-Za-z]+)")
do
  latex_escapes[letter] = "\\ensuremath{\\" .. name .. "}"
end

for marks, shift in pairs { ["⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻"] = "^", ["₀₁₂₃₄₅₆₇₈₉₊₋"] = "_" } do
  local plain = ("0123456789+-"):gmatch(".")
  for mark in marks:gmatch(CHARACTER) do
    latex_escapes[mark] = "\\ensuremath{{}" .. shift .. plain() .. "}"
  end
end

local accents = { ["\204\135"] = "dot", ["\204\136"] = "ddot" } -- combining, as in a rate

---LaTeX that prints the text as it stands.
---@param text string
---@return string
function M.latex(text)
  local pieces = {}
  for character in M.utf8(text):gmatch(CHARACTER) do
    local accent = #pieces > 0 and accents[character]
    local base = accent and table.remove(pieces)
    pieces[#pieces + 1] = accent and ("\\ensuremath{\\%s{%s}}"):format(accent, base)
      or latex_escapes[character]
      or character
  end
  return table.concat(pieces)
end

return M
