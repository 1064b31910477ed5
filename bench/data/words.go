package data

import (
	"bytes"
	"cmp"
	"math"
	"math/bits"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/mrctl/mrctl/bench/digest"
)

const (
	// Top is the number of lines in TopCounts, and of stop words.
	Top = 100
	// StopWordsFile lists the stop words, one a line. It is in the parent of Input.Dir.
	StopWordsFile = "stopwords.txt"

	vocabularySize = 1_000_000
	proseSize      = 25_000
	lineWidth      = 72
)

// vocabulary lists distinct words, the most common first. As in prose, those tend to be the shortest.
var vocabulary = sync.OnceValue(func() []string {
	random := rand.New(rand.NewPCG(1, 1))
	list := make([]string, 0, vocabularySize)
	seen := make(map[string]bool, vocabularySize)
	for len(list) < vocabularySize {
		length := 2 + bits.Len(uint(len(list)))/4 + random.IntN(4)
		if random.IntN(32) == 0 {
			length += random.IntN(12)
		}
		letters := make([]byte, length)
		for i := range letters {
			letters[i] = 'a' + byte(random.IntN(26))
		}
		if word := string(letters); !seen[word] {
			seen[word] = true
			list = append(list, word)
		}
	}
	return list
})

func words(g *generation) error {
	list := vocabulary()
	if g.set.Kind == Prose {
		list = list[:proseSize]
	}
	// A tally for each file that is written at once, since a new one for each of 20,000 would be slow.
	tallies := make(chan []int, runtime.NumCPU())
	for range cap(tallies) {
		tallies <- make([]int, len(list))
	}
	err := g.each(func(f *file) {
		tally := <-tallies
		var total digest.Digest
		total.Add([]byte(strconv.Itoa(zipfText(f, list, tally))))
		g.answer(FileCounts, total)
		tallies <- tally
	})
	if err != nil {
		return err
	}
	close(tallies)
	counts := <-tallies
	for tally := range tallies {
		for rank, count := range tally {
			counts[rank] += count
		}
	}
	answerCounts(g, list, counts)
	stopWords := strings.Join(list[:Top], "\n") + "\n"
	return os.WriteFile(filepath.Join(filepath.Dir(g.input.Dir), StopWordsFile), []byte(stopWords), 0o666)
}

// zipfText fills f, adds its words to tally, and returns how many it has.
func zipfText(f *file, list []string, tally []int) (total int) {
	logSize := math.Log(float64(len(list)))
	var line []byte
	// Ranks are drawn ahead, so that their cache misses overlap.
	var ranks [64]int
	for !f.full() {
		for i := range ranks {
			// A rank whose logarithm is uniform has a chance near 1/rank.
			ranks[i] = int(math.Exp(f.Float64()*logSize)) - 1
		}
		for _, rank := range ranks {
			tally[rank]++
			line = append(append(line, list[rank]...), ' ')
			if len(line) > lineWidth {
				f.put(line[:len(line)-1])
				line = line[:0]
			}
		}
		total += len(ranks)
	}
	if len(line) > 0 {
		f.put(line[:len(line)-1])
	}
	return total
}

func answerCounts(g *generation, list []string, counts []int) {
	var used []int
	for rank, count := range counts {
		if count > 0 {
			used = append(used, rank)
		}
	}
	slices.SortFunc(used, func(a, b int) int {
		if counts[a] != counts[b] {
			return counts[b] - counts[a]
		}
		return cmp.Compare(list[a], list[b])
	})
	var all, rare, top digest.Digest
	var line []byte
	for place, rank := range used {
		line = appendCount(append(line[:0], list[rank]...), counts[rank])
		all.Add(line)
		if rank >= Top {
			rare.Add(line)
		}
		if place < Top {
			top.Add(line)
		}
	}
	g.answer(Counts, all)
	g.answer(LetterCounts, all)
	g.answer(RareCounts, rare)
	g.answer(TopCounts, top)
}

func distinctWords(g *generation) error {
	return g.each(func(f *file) {
		var counts digest.Digest
		var line, counted []byte
		for next := f.index; !f.full(); {
			line = line[:0]
			for len(line) <= lineWidth {
				counted = appendName(counted[:0], next)
				line = append(append(line, counted...), ' ')
				counted = appendCount(counted, 1)
				counts.Add(counted)
				next += g.set.Files
			}
			f.put(line[:len(line)-1])
		}
		g.answer(Counts, counts)
	})
}

// Texts describes a folder of text that was not generated. It answers Counts and LetterCounts.
func Texts(dir string) (Input, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return Input{}, err
	}
	input := Input{Dir: dir, Answers: map[Question]digest.Digest{}}
	var text []byte
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return Input{}, err
		}
		input.Bytes += int64(len(content))
		text = append(append(text, bytes.TrimPrefix(content, []byte("\uFEFF"))...), '\n')
	}
	input.Answers[Counts] = countFields(text, unicode.IsSpace)
	input.Answers[LetterCounts] = countFields(text, func(r rune) bool { return !unicode.IsLetter(r) })
	return input, nil
}

func countFields(text []byte, separates func(rune) bool) (lines digest.Digest) {
	counts := map[string]int{}
	for word := range bytes.FieldsFuncSeq(text, separates) {
		counts[string(word)]++
	}
	for word, count := range counts {
		lines.Add(appendCount([]byte(word), count))
	}
	return lines
}
