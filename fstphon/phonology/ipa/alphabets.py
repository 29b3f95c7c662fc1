"""The built-in phonetic alphabets (`BUILTIN_ALPHABETS`), as tables from their symbols to the IPA.

Each table is written as whitespace-separated tokens that alternate between a symbol and its IPA. The dotted
circle ◌ is a placeholder that carries a combining diacritic, and is removed. Order is significant: if several
symbols have the same IPA, the first is the default for output.
"""

# Pairs of a symbol and its IPA.
Alphabet = tuple[tuple[str, str], ...]


def _parse_table(text: str) -> dict[str, str]:
    tokens = text.split()
    return {symbol: ipa.replace("◌", "") for symbol, ipa in zip(tokens[::2], tokens[1::2])}


def _build_identity_table(letters: str) -> dict[str, str]:
    return {letter: letter for letter in letters}


# ARPABET, as in cmudict, TIMIT and the British BEEP. A digit after a vowel gives its stress.
ARPABET_STRESS_MARKS = {"0": "", "1": "ˈ", "2": "ˌ"}
ARPABET_VOWELS = _parse_table("""
    AA ɑ  AE æ  AH ʌ  AO ɔ  AW aʊ  AY aɪ  EH ɛ  ER ɝ  EY eɪ  IH ɪ  IY i  OW oʊ  OY ɔɪ  UH ʊ  UW u
    AX ə  AXR ɚ  IX ɨ  UX ʉ  EL l̩  EM m̩  EN n̩  ENG ŋ̩  OH ɒ  IA ɪə  EA ɛə  UA ʊə""")
_ARPABET_CONSONANTS = _parse_table("""
    P p  B b  T t  D d  K k  G ɡ  Q ʔ  CH tʃ  JH dʒ  F f  V v  TH θ  DH ð  S s  Z z  SH ʃ  ZH ʒ  HH h  HV ɦ
    M m  N n  NG ŋ  L l  R ɹ  W w  WH ʍ  Y j  DX ɾ  NX ɾ̃  PCL p  BCL b  TCL t  DCL d  KCL k  GCL ɡ  TQ ʔ
    SIL sil  H# sil  PAU sil  EPI sil""")


def _build_arpabet() -> dict[str, str]:
    table = ARPABET_VOWELS | _ARPABET_CONSONANTS
    for digit, stress_mark in ARPABET_STRESS_MARKS.items():
        for symbol, vowel in ARPABET_VOWELS.items():
            table[symbol + digit] = stress_mark + vowel
    # These two vowels are reduced when unstressed.
    return table | {"AH0": "ə", "ER0": "ɚ"}


ARPABET = _build_arpabet()
# Buckeye writes a nasalized vowel with a final n, in lower case only.
_BUCKEYE_VOWELS = {
    f"{symbol.lower()}n": f"{vowel[0]}\u0303{vowel[1:]}" for symbol, vowel in ARPABET_VOWELS.items()
}

# X-SAMPA (Wells 1995). As in unspaced IPA, affricates such as tS need no tie bar.
_XSAMPA = _build_identity_table("abcdefhijklmnopqrstuvwxyz") | _parse_table(r"""
    g ɡ  A ɑ  B β  C ç  D ð  E ɛ  F ɱ  G ɣ  H ɥ  I ɪ  J ɲ  K ɬ  L ʎ  M ɯ  N ŋ  O ɔ  P ʋ  Q ɒ  R ʁ  S ʃ  T θ
    U ʊ  V ʌ  W ʍ  X χ  Y ʏ  Z ʒ  @ ə  { æ  } ʉ  1 ɨ  2 ø  3 ɜ  4 ɾ  5 ɫ  6 ɐ  7 ɤ  8 ɵ  9 œ  & ɶ  ? ʔ
    h\ ɦ  j\ ʝ  l\ ɺ  p\ ɸ  r\ ɹ  s\ ɕ  v\ ʋ  x\ ɧ  z\ ʑ  B\ ʙ  G\ ɢ  H\ ʜ  I\ ᵻ  J\ ɟ  K\ ɮ  L\ ʟ  M\ ɰ  N\ ɴ
    R\ ʀ  U\ ᵿ  X\ ħ  @\ ɘ  3\ ɞ  ?\ ʕ  <\ ʢ  >\ ʡ  O\ ʘ  |\ ǀ  !\ ǃ  =\ ǂ  |\|\ ǁ  d` ɖ  l` ɭ  n` ɳ  r` ɽ
    r\` ɻ  s` ʂ  t` ʈ  z` ʐ  b_< ɓ  d_< ɗ  J\_< ʄ  g_< ɠ  G\_< ʛ  tS tʃ  dZ dʒ  ts\ tɕ  dz\ dʑ  t`s` ʈʂ
    d`z` ɖʐ  " ˈ  % ˌ  : ː  :\ ˑ  _ ◌͡  - ◌  -\ ‿  | |  || ‖  ^ ꜛ  ! ꜜ  ` ˞  ~ ◌̃  _~ ◌̃  = ◌̩  _= ◌̩  _j ʲ  ' ʲ
    _h ʰ  _w ʷ  _G ˠ  _?\ ˤ  _> ʼ  _n ⁿ  _l ˡ  _0 ◌̥  _v ◌̬  _t ◌̤  _k ◌̰  _N ◌̼  _d ◌̪  _a ◌̺  _m ◌̻  _} ◌̚
    _e ◌̴  _O ◌̹  _c ◌̜  _+ ◌̟  _- ◌̠  _" ◌̈  _x ◌̽  _^ ◌̯  _r ◌̝  _o ◌̞  _A ◌̘  _q ◌̙  _X ◌̆  _T ◌̋  _H ◌́
    _M ◌̄  _L ◌̀  _B ◌̏  _R ◌̌  _/ ◌̌  _F ◌̂  _\ ◌̂  _H_T ◌᷄  _B_L ◌᷅  _R_F ◌᷈  _1 1  _2 2  _3 3  _4 4  _5 5  _6 6""")

# DISC, from the CELEX databases of English, Dutch and German. R is the linking r of English.
_DISC = _build_identity_table("pbtdkmnlrfvszjxhw") | _parse_table("""
    g ɡ  N ŋ  T θ  D ð  S ʃ  Z ʒ  G ɣ  J tʃ  _ dʒ  + pf  = ts  R r  C ŋ̩  F m̩  H n̩  P l̩  I ɪ  Y ʏ  E ɛ  / œ
    { æ  & a  A ɑ  Q ɒ  V ʌ  O ɔ  U ʊ  } ʏ  @ ə  i iː  ! iːː  # ɑː  a aː  $ ɔː  u uː  3 ɜː  y yː  ( yːː  ) ɛː
    * œː  < ɒː  e eː  | øː  o oː  1 eɪ  2 aɪ  4 ɔɪ  5 əʊ  6 aʊ  7 ɪə  8 ɛə  9 ʊə  K ɛi  L œy  M ɑu  W ai  B au
    X ɔy  c æ̃  q ɑ̃ː  0 æ̃ː  ~ ɒ̃ː  ^ œ̃ː  ' ˈ  " ˌ  - .""")


def _build_klattese() -> dict[str, str]:
    """Return the table for Klattese (Vitevitch & Luce 2004)."""
    vowels = _build_identity_table("ieou")
    vowels |= _parse_table("I ɪ  E ɛ  @ æ  a ɑ  W aʊ  Y aɪ  ^ ʌ  c ɔ  O ɔɪ  U ʊ  R ɝ  x ə  | ɨ  X ɚ")
    table = vowels | _build_identity_table("ptkbdszfvhnmlw")
    table |= _parse_table("g ɡ  C tʃ  J dʒ  S ʃ  Z ʒ  T θ  D ð  G ŋ  N n̩  M m̩  L l̩  r ɹ  y j  F ɾ")
    table |= _parse_table("""' ˈ  " ˌ  - .""")

    # Word lists put either a quotation mark before a stressed vowel, or the IPA stress mark after it.
    for quote, stress_mark in (("'", "ˈ"), ('"', "ˌ")):
        for symbol, vowel in vowels.items():
            table[quote + symbol] = stress_mark + vowel
            table[symbol + stress_mark] = stress_mark + vowel
    return table


def _build_lexique() -> dict[str, str]:
    """Return the table for the French database Lexique."""
    table = _parse_table("§ ɔ̃  @ ɑ̃  5 ɛ̃  1 œ̃  2 ø  9 œ  ° ə  3 ə  8 ɥ  E ɛ  O ɔ  S ʃ  Z ʒ  N ɲ  G ŋ  R ʁ")
    table |= _parse_table("g ɡ  - .")
    # Each sound's IPA is also a symbol, so that IPA transcriptions can be read too.
    table |= {ipa: ipa for ipa in table.values()}
    return table | _build_identity_table("aeiouypbtdkfvszmnlwjx")


_TABLES = {
    "arpabet": ARPABET | {symbol.lower(): ipa for symbol, ipa in ARPABET.items()} | _BUCKEYE_VOWELS,
    "xsampa": _XSAMPA,
    "disc": _DISC,
    "klattese": _build_klattese(),
    "lexique": _build_lexique(),
}
BUILTIN_ALPHABETS: dict[str, Alphabet] = {name: tuple(table.items()) for name, table in _TABLES.items()}
