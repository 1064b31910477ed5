// Package data generates the benchmark's seeded inputs, and with them the
// answers that a program must give. It imports only digest from this module.
package data

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mrctl/mrctl/bench/digest"
)

// version is part of each set's folder name. Raise it when a generator changes.
const version = 1

// Kind names a generator.
type Kind string

// The kinds of data.
const (
	// Words is text drawn from a million words by Zipf's law. StopWordsFile lies beside it.
	Words Kind = "words"
	// Prose is Words with the vocabulary of a few novels.
	Prose Kind = "prose"
	// DistinctWords is text in which no word occurs twice.
	DistinctWords Kind = "distinct"
	// Records is lines of 100 bytes: a random key of 10, a tab and a value.
	Records Kind = "records"
	// SortedRecords is Records in order, LongKeys has keys that share their first 60 bytes,
	// and LargeValues has values of 1 MiB.
	SortedRecords Kind = "sorted"
	LongKeys      Kind = "longkeys"
	LargeValues   Kind = "largevalues"
	// Visits is a web log in no order: user, Unix time, path, status and bytes, with tabs.
	Visits Kind = "visits"
	// CSVVisits is Visits as CSV with a header, and in HotVisits one user has nine lines in ten.
	CSVVisits Kind = "csvvisits"
	HotVisits Kind = "hotvisits"
	// Shop is two folders of CSV: users, with id and name, and orders, with user and amount.
	Shop Kind = "shop"
)

var generators = map[Kind]func(*generation) error{
	Words: words, Prose: words, DistinctWords: distinctWords,
	Records: records, SortedRecords: records, LongKeys: records, LargeValues: records,
	Visits: visits, CSVVisits: visits, HotVisits: visits,
	Shop: shop,
}

// Encoding is how a set's text is stored. It changes no answer.
type Encoding string

// The encodings; the empty one is plain text. Bzip2 needs the bzip2 command.
const (
	CRLF  Encoding = "crlf"
	Gzip  Encoding = "gz"
	Zstd  Encoding = "zst"
	Bzip2 Encoding = "bz2"
)

// Question names a result that can be computed from a set.
type Question string

// The questions. Each answer is lines of key, tab and value, unless it says otherwise.
const (
	// Nothing is answered by no lines.
	Nothing Question = ""
	// Counts counts words between white space, and LetterCounts runs of letters.
	Counts       Question = "counts"
	LetterCounts Question = "letter counts"
	// RareCounts is Counts without the stop words, and TopCounts is its Top highest.
	RareCounts Question = "rare counts"
	TopCounts  Question = "top counts"
	// FileCounts has a line for each file, with only its number of words.
	FileCounts Question = "file counts"
	// Lines is the input's own lines.
	Lines Question = "lines"
	// Sessions counts each user's runs of visits with no gap over SessionGap.
	Sessions Question = "sessions"
	// Purchases has the user's name and the amount of each order whose user exists.
	Purchases Question = "purchases"
)

// Set describes generated input. Equal sets have equal bytes.
type Set struct {
	Kind Kind
	// Bytes is shared equally by the files, each of which ends with a whole line.
	Bytes    int64
	Files    int
	Encoding Encoding
}

// As is the same text in another encoding.
func (s Set) As(encoding Encoding) Set {
	s.Encoding = encoding
	return s
}

// Scaled is the set at another size. A set of very many files gets fewer, not smaller ones.
func (s Set) Scaled(scale float64) Set {
	s.Bytes = int64(float64(s.Bytes) * scale)
	if s.Files > 200 {
		s.Files = max(1, int(float64(s.Files)*scale))
	}
	return s
}

// Folder is where the set is kept under root.
func (s Set) Folder(root string) string {
	return filepath.Join(root, fmt.Sprintf("%s%s-%d-%d-v%d", s.Kind, s.Encoding, s.Bytes, s.Files, version))
}

// Input is a set on disk.
type Input struct {
	// Dir holds the input files and nothing else.
	Dir string `json:"-"`
	// Bytes is the size of the text before it is encoded.
	Bytes   int64                      `json:"bytes"`
	Answers map[Question]digest.Digest `json:"answers"`
}

// Check fails unless output holds the answer to question.
func (in Input) Check(question Question, layout digest.Layout, output string) error {
	want, known := in.Answers[question]
	if !known && question != Nothing {
		return fmt.Errorf("%s has no answer for %q", in.Dir, question)
	}
	return layout.Check(output, want)
}

// Make generates the set under root, unless it is there already.
func (s Set) Make(root string) (Input, error) {
	folder := s.Folder(root)
	input := Input{Dir: filepath.Join(folder, "in"), Answers: map[Question]digest.Digest{}}
	// The answers are written last, so they mark a finished set.
	answers := filepath.Join(folder, "answers.json")
	if stored, err := os.ReadFile(answers); err == nil && json.Unmarshal(stored, &input) == nil {
		return input, nil
	}
	if err := os.RemoveAll(folder); err != nil {
		return input, err
	}
	g := &generation{set: s, input: input}
	if err := generators[s.Kind](g); err != nil {
		return input, fmt.Errorf("generating %s: %w", folder, err)
	}
	stored, err := json.Marshal(g.input)
	if err != nil {
		return input, err
	}
	return g.input, os.WriteFile(answers, stored, 0o666)
}
