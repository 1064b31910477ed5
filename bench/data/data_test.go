package data

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/bench/digest"
)

func generate(t *testing.T, set Set) Input {
	t.Helper()
	input, err := set.Make(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return input
}

// read returns the text of each file that matches a pattern.
func read(t *testing.T, dir, pattern string) (texts []string) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(dir, pattern))
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, string(content))
	}
	return texts
}

func lines(texts []string, headers int) (all []string) {
	for _, text := range texts {
		all = append(all, strings.Split(strings.TrimSuffix(text, "\n"), "\n")[headers:]...)
	}
	return all
}

func expect(t *testing.T, input Input, question Question, lines []string) {
	t.Helper()
	var want digest.Digest
	for _, line := range lines {
		want.Add([]byte(line))
	}
	if got := input.Answers[question]; got != want || want.Lines == 0 {
		t.Errorf("%s: the generator says %v, and its files %v", question, got, want)
	}
}

// ranked returns lines of key and count, the highest first.
func ranked(counts map[string]int) (lines []string) {
	for _, key := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
		lines = append(lines, fmt.Sprintf("%s\t%d", key, counts[key]))
	}
	return lines
}

func countWords(texts []string) map[string]int {
	counts := map[string]int{}
	for _, word := range strings.Fields(strings.Join(texts, "")) {
		counts[word]++
	}
	return counts
}

func TestWords(t *testing.T) {
	input := generate(t, Set{Kind: Words, Bytes: 200_000, Files: 5})
	texts := read(t, input.Dir, "*")
	counts := countWords(texts)
	expect(t, input, Counts, ranked(counts))
	expect(t, input, TopCounts, ranked(counts)[:Top])

	described, err := Texts(input.Dir)
	if err != nil || described.Bytes != input.Bytes {
		t.Fatalf("Texts found %d bytes, want %d: %v", described.Bytes, input.Bytes, err)
	}
	expect(t, described, LetterCounts, ranked(counts))

	for _, word := range lines(read(t, input.Dir, "../"+StopWordsFile), 0) {
		delete(counts, word)
	}
	expect(t, input, RareCounts, ranked(counts))

	var totals []string
	for _, text := range texts {
		totals = append(totals, strconv.Itoa(len(strings.Fields(text))))
	}
	expect(t, input, FileCounts, totals)
}

func TestDistinctWords(t *testing.T) {
	input := generate(t, Set{Kind: DistinctWords, Bytes: 200_000, Files: 3})
	expect(t, input, Counts, ranked(countWords(read(t, input.Dir, "*"))))
}

func TestRecords(t *testing.T) {
	for _, kind := range []Kind{Records, SortedRecords, LongKeys, LargeValues} {
		input := generate(t, Set{Kind: kind, Bytes: 90_000, Files: 3})
		all := lines(read(t, input.Dir, "*"), 0)
		expect(t, input, Lines, all)
		if kind != LargeValues && (slices.IsSorted(all) != (kind == SortedRecords) || len(all) != 900) {
			t.Errorf("%s: %d lines, sorted: %v", kind, len(all), slices.IsSorted(all))
		}
	}
}

func TestSessions(t *testing.T) {
	for kind, headers := range map[Kind]int{Visits: 0, HotVisits: 0, CSVVisits: 1} {
		input := generate(t, Set{Kind: kind, Bytes: 500_000, Files: 2*filesPerWeek + 1})
		times := map[string][]int{}
		for _, line := range lines(read(t, input.Dir, "*"), headers) {
			fields := strings.Fields(strings.ReplaceAll(line, ",", " "))
			second, _ := strconv.Atoi(fields[1])
			times[fields[0]] = append(times[fields[0]], second)
		}
		sessions := map[string]int{}
		for user, seconds := range times {
			slices.Sort(seconds)
			for i := range seconds {
				if i == 0 || seconds[i]-seconds[i-1] > 1800 {
					sessions[user]++
				}
			}
		}
		expect(t, input, Sessions, ranked(sessions))
	}
}

func TestShop(t *testing.T) {
	input := generate(t, Set{Kind: Shop, Bytes: 40_000, Files: 4})
	names := map[string]string{}
	for _, line := range lines(read(t, input.Dir, "users/*"), 1) {
		id, name, _ := strings.Cut(line, ",")
		names[id] = name
	}
	var purchases []string
	for _, line := range lines(read(t, input.Dir, "orders/*"), 1) {
		if user, amount, _ := strings.Cut(line, ","); names[user] != "" {
			purchases = append(purchases, names[user]+"\t"+amount)
		}
	}
	expect(t, input, Purchases, purchases)
}

func TestEncodingsHoldTheSameText(t *testing.T) {
	set := Set{Kind: Records, Bytes: 10_000, Files: 2}
	plain := generate(t, set)
	for _, encoding := range []Encoding{Gzip, Zstd} {
		if err := plain.Check(Lines, digest.Layout{Extension: "." + string(encoding)}, generate(t, set.As(encoding)).Dir); err != nil {
			t.Error(err)
		}
	}
	if got := read(t, generate(t, set.As(CRLF)).Dir, "*")[0]; got != strings.ReplaceAll(read(t, plain.Dir, "*")[0], "\n", "\r\n") {
		t.Errorf("the CRLF text differs: %.200q", got)
	}
	if plain.Check(Sessions, digest.Layout{}, t.TempDir()) == nil {
		t.Error("an empty output passed for a question that the set does not answer")
	}
}

func TestOnlyAFinishedSetIsKept(t *testing.T) {
	set, root := Set{Kind: Records, Bytes: 1000, Files: 2}, t.TempDir()
	for _, step := range []struct {
		remove string
		files  int
	}{{"nothing", 2}, {"in/part-00000", 1}, {"answers.json", 2}} {
		_ = os.Remove(filepath.Join(set.Folder(root), step.remove))
		input, err := set.Make(root)
		if files := len(read(t, input.Dir, "*")); err != nil || files != step.files || input.Answers[Lines].Lines != 10 {
			t.Errorf("after removing %s: %d files, %+v, %v", step.remove, files, input, err)
		}
	}
}
