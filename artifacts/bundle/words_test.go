package bundle

import "testing"

func TestAUsersWordsNotifyNobodyAndKeepTheirMeaning(t *testing.T) {
	for text, want := range map[string]string{
		"@a":                           "`@a`",
		"ask @org/team, see #12 *now*": "ask `@org/team,` see `#12` \\*now\\*",
		"@a @b a@patch":                "`@a` `@b` a\\@patch",
		"logs `x`@a` on cp-0":          "logs `x` `` @a` `` on cp-0",
		`write "@a" and "b\nc"`:        "write `@a` and `\"b\\nc\"`",
	} {
		if got := sentence(text); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}
