package yamlfile

import "strings"

// Suggest ends a message about a wrong word: it offers the choice that was probably
// meant, or else lists them all.
func Suggest(word string, choices []string) string {
	if best := Nearest(word, choices); best != "" {
		return "did you mean " + best + "?"
	}
	return "want one of " + strings.Join(choices, ", ")
}

// Nearest returns the choice that a wrong word is a slip for, or "".
func Nearest(word string, choices []string) string {
	const mostEdits, longest = 2, 64
	best, least := "", min(mostEdits, len(word)/2)+1
	for _, choice := range choices {
		if d := distance(strings.ToLower(word[:min(len(word), longest)]), strings.ToLower(choice)); d < least {
			best, least = choice, d
		}
	}
	return best
}

// distance counts the insertions, deletions and replacements that turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
