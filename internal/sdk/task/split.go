package task

// MaxRecord is the size of the largest record that is read or emitted.
const MaxRecord = 1 << 30

// InputFormat says what one record of an input is.
type InputFormat string

// The input formats. Pairs is the form in which one stage passes its keys and
// values to the next; users do not name it.
const (
	Lines InputFormat = "lines"
	CSV   InputFormat = "csv"
	Files InputFormat = "files"
	Paths InputFormat = "paths"
	Pairs InputFormat = "pairs"
)

// Reading says how to turn an input's bytes into records.
type Reading struct {
	Format InputFormat `json:"format"`
	// Input is the name of the input in a job that has named inputs.
	Input string `json:"input,omitempty"`
	// Raw leaves a compressed file as it is.
	Raw bool `json:"raw,omitempty"`
	// Separator is the CSV separator, or empty to tell it from the file.
	Separator string `json:"separator,omitempty"`
	// SkipLines is the number of lines above a CSV header.
	SkipLines int `json:"skip_lines,omitempty"`
}

// Split is a range of one input file. It starts where a record starts, and
// ends where a record ends or where the file ended when the job was planned.
type Split struct {
	Reading
	// Source is the file's path as the job named it. Its extension selects the decompressor.
	Source Text  `json:"source"`
	Offset int64 `json:"offset,omitempty"`
	Length int64 `json:"length"`
	// Header is the start of a CSV file through its header row, in a split whose Offset is not 0.
	Header Text `json:"header,omitempty"`

	// Path is the file that holds the range for this attempt, and At is where
	// the range starts in it. It may be a pack of several small files.
	Path Text  `json:"path,omitempty"`
	At   int64 `json:"at,omitempty"`
	// Overrun is how many bytes past the range may be read to finish the last
	// line of a file that is still growing.
	Overrun int64 `json:"overrun,omitempty"`
}

// Fingerprint describes the stored bytes that were read for a split, from its
// Offset on. It tells a file that grew from one that was rewritten.
type Fingerprint struct {
	Length int64 `json:"length"`
	// Hash is the 64-bit XXH3 of those bytes.
	Hash uint64 `json:"hash"`
}

// OutputFormat says how keys and values are written as output.
type OutputFormat string

// The output formats. OutputPairs is read back as Pairs.
const (
	OutputText  OutputFormat = "text"
	OutputJSONL OutputFormat = "jsonl"
	OutputCSV   OutputFormat = "csv"
	OutputPairs OutputFormat = "pairs"
)

// Compression names a compressor; the empty string is none.
type Compression string

// The compressors for output.
const (
	Gzip Compression = "gzip"
	Zstd Compression = "zstd"
)

// Extension is what the compressor adds to a file's name.
func (c Compression) Extension() string {
	return map[Compression]string{Gzip: ".gz", Zstd: ".zst"}[c]
}

// Writing says how to turn keys and values into an output file.
type Writing struct {
	Format      OutputFormat `json:"format"`
	Compression Compression  `json:"compression,omitempty"`
	// Separator stands between key and value in text.
	Separator string `json:"separator,omitempty"`
	// Raw writes text as the lab does: always a separator, and line breaks
	// unchecked. In CSV it leaves cells that look like formulas unguarded.
	Raw bool `json:"raw,omitempty"`
}
