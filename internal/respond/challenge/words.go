package challenge

import (
	_ "embed" // for the words
	"encoding/json"

	"golang.org/x/text/language"
)

// words is what the page says in one language. All but the English are model-translated.
type words struct {
	Lang, Dir string
	Why       map[Reason]string
	Button    string
	Cookie    string
	Pressed   string // takes the place of Why after a press
}

//go:embed words.json
var wordsJSON []byte

// translations has English first, for visitors whose language is not here.
var translations = func() (all []words) {
	if err := json.Unmarshal(wordsJSON, &all); err != nil {
		panic(err)
	}
	return all
}()

var languages = func() language.Matcher {
	tags := make([]language.Tag, len(translations))
	for i, w := range translations {
		tags[i] = language.MustParse(w.Lang)
	}
	return language.NewMatcher(tags)
}()

func wordsFor(acceptLanguage string) words {
	wanted, _, _ := language.ParseAcceptLanguage(acceptLanguage) // a broken header asks for nothing
	// No translation is regional. With its region, "zh-HK" would lose to a later "zh", which means Simplified.
	for i, tag := range wanted {
		base, _ := tag.Base()
		script, _ := tag.Script()
		wanted[i], _ = language.Compose(base, script)
	}
	_, i, confidence := languages.Match(wanted...)
	if confidence == language.No {
		return translations[0]
	}
	return translations[i]
}
