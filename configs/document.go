package configs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of a job file. Nodes and depth are counted with aliases followed.
const (
	maxFileSize = 16 << 20
	maxNodes    = 1 << 20
	maxDepth    = 32
)

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB; name many inputs with a folder or a glob", path, maxFileSize>>20)
	}
	return data, err
}

// parseDocument returns the root of a job file, which messages call name.
func parseDocument(name string, data []byte) (*yaml.Node, error) {
	root, fault := decode(data)
	if fault != nil {
		return nil, fmt.Errorf("%s:%d: %s", name, fault.line, fault.text)
	}
	return root, nil
}

func decode(data []byte) (*yaml.Node, *problem) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, &problem{1, err.Error()}
	}
	if line := findLine(data, func(line []byte) bool { return !utf8.Valid(line) || slices.Contains(line, 0) }); line > 0 {
		return nil, &problem{line, "this line is not UTF-8 text; save the file as UTF-8"}
	}
	// YAML would take this for part of a name, and move the line to another level.
	if line := findLine(data, noBreakIndent.Match); line > 0 {
		return nil, &problem{line, noBreakAdvice}
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		switch {
		case err != nil:
			return nil, explainSyntax(data, err)
		case document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, &problem{document.Line, "a second YAML document starts here; a job file has one, so remove the --- line"}
		default:
			root = document.Content[0]
		}
	}
	if root == nil {
		return &yaml.Node{Kind: yaml.MappingNode, Line: 1}, nil
	}
	budget := maxNodes
	return root, inspect(root, maxDepth, &budget)
}

// findLine returns the number of the first line that matches, or 0.
func findLine(data []byte, matches func([]byte) bool) int {
	number := 0
	for line := range bytes.Lines(data) {
		if number++; matches(line) {
			return number
		}
	}
	return 0
}

var (
	syntaxError   = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced$`)
	tabIndent     = regexp.MustCompile(`^ *\t`)
	codeFence     = regexp.MustCompile("^```")
	noBreakIndent = regexp.MustCompile(`^ *-?\x{a0}`)
	noBreakGap    = regexp.MustCompile(`^[ \w-]+:\x{a0}`)
)

const noBreakAdvice = "this line has a no-break space, as text copied from a web page may; replace it with a plain one"

// explainSyntax adds the likely cause to the YAML parser's error. It quotes
// nothing from the file, where the fault may be in a password.
func explainSyntax(data []byte, err error) *problem {
	parts := syntaxError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	cause := parts[2]
	if anchor := unknownAnchor.FindStringSubmatch(cause); anchor != nil {
		alias := []byte("*" + anchor[1])
		line = findLine(data, func(line []byte) bool { return bytes.Contains(line, alias) })
		cause = "* refers to an anchor that is not defined"
	}
	if fence := findLine(data, codeFence.Match); fence > 0 {
		return &problem{fence, "this line is a Markdown code fence; remove it"}
	}
	if gap := findLine(data, noBreakGap.Match); gap > 0 {
		return &problem{gap, noBreakAdvice}
	}
	if strings.Contains(cause, "tab character") || strings.Contains(cause, "cannot start any token") {
		if tabbed := findLine(data, tabIndent.Match); tabbed > 0 {
			return &problem{tabbed, "this line is indented with a tab; YAML needs spaces"}
		}
	}
	return &problem{max(line, 1), "not valid YAML at or below this line: " + cause +
		"; check the indentation, and put a value in quotes if it starts with a sign such as * or holds `: `"}
}

// inspect refuses tags, which would swallow a value's first word, and aliases
// that expand without bound.
func inspect(node *yaml.Node, depth int, budget *int) *problem {
	if *budget--; *budget < 0 || depth < 0 {
		return &problem{node.Line, fmt.Sprintf("the file has more than %d values or %d levels, with its aliases followed", maxNodes, maxDepth)}
	}
	if node.Style&yaml.TaggedStyle != 0 && node.Tag != "!!str" {
		return &problem{node.Line, "a value that starts with ! needs quotes"}
	}
	if node.Kind == yaml.AliasNode {
		return inspect(node.Alias, depth-1, budget)
	}
	for _, child := range node.Content {
		if fault := inspect(child, depth-1, budget); fault != nil {
			return fault
		}
	}
	return nil
}
