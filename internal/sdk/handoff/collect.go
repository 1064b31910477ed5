package handoff

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mrctl/mrctl/internal/sdk/engine"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

// Listing is what an attempt leaves for good.
type Listing struct {
	// Segments is how many mr-X-Y files there are, and SegmentBytes their size in all.
	Segments     int   `json:"segments,omitempty"`
	SegmentBytes int64 `json:"segment_bytes,omitempty"`
	// Files lists what is to be published: the part, if any, and then the function's own files.
	Files []File `json:"files,omitempty"`
	// Refused names the first few links and special files that were left out.
	Refused []task.Text `json:"refused,omitempty"`
}

// File is a file for the job's output. Name has slashes, and is relative to the attempt's output folder.
type File struct {
	Name task.Text `json:"name"`
	task.Digest
}

// Collect checks the output folder of an attempt whose processes have all
// ended. It trusts nothing there: it follows no link, and removes all but the
// expected regular files.
func Collect(root string, spec *task.Spec, result *task.Result) (*Listing, *task.Failure) {
	c := collector{dir: filepath.Join(root, task.OutDir), expected: map[string]int64{}}
	c.Segments = len(result.Segments)
	for partition, segment := range result.Segments {
		c.expected[task.SegmentName(spec.Index, partition)] = segment.Size
		c.SegmentBytes += segment.Size
	}
	if result.Part != nil {
		name := task.PartName(spec.Index, spec.Writing.Compression)
		c.expected[name] = result.Part.Size
		c.Files = append(c.Files, File{task.Text(name), *result.Part})
	}
	err := filepath.WalkDir(c.dir, c.visit)
	for _, path := range c.strays {
		err = cmp.Or(err, os.RemoveAll(path))
	}
	for name := range c.expected {
		if err == nil {
			err = fmt.Errorf("the function removed or changed %s", name)
		}
	}
	if err != nil {
		return nil, engine.Classify(err)
	}
	return &c.Listing, nil
}

type collector struct {
	Listing
	dir string
	// expected holds the sizes of the engine's files that have not been seen yet.
	expected map[string]int64
	// strays are the folders to remove, once the walk has opened and emptied them.
	strays []string
}

func (c *collector) visit(path string, entry fs.DirEntry, err error) error {
	if err != nil {
		return err
	}
	name := strings.TrimPrefix(path[len(c.dir):], "/")
	info, err := entry.Info()
	if err != nil {
		return err
	}
	own := strings.HasPrefix(name, task.FilesDir+"/")
	size, expected := c.expected[name]
	switch {
	case info.IsDir():
		if !own && name != "" && name != task.FilesDir {
			c.strays = append(c.strays, path)
		}
		return restoreMode(path, info, 0o700)
	case info.Mode().IsRegular() && expected && info.Size() == size:
		delete(c.expected, name)
		return restoreMode(path, info, 0o600)
	case info.Mode().IsRegular() && own:
		return c.addFile(path, name, info)
	}
	const mostRefused = 10
	if (own || name == task.FilesDir) && len(c.Refused) < mostRefused {
		c.Refused = append(c.Refused, task.Text(name))
	}
	return os.Remove(path)
}

// restoreMode gives the owner the rights in needed, and drops setuid and its like.
func restoreMode(path string, info fs.FileInfo, needed fs.FileMode) error {
	if mode := info.Mode(); mode&needed == needed && mode&(fs.ModeSetuid|fs.ModeSticky) == 0 && (info.IsDir() || mode&fs.ModeSetgid == 0) {
		return nil
	}
	return os.Chmod(path, info.Mode().Perm()|needed)
}

func (c *collector) addFile(path, name string, info fs.FileInfo) error {
	if err := restoreMode(path, info, 0o600); err != nil {
		return err
	}
	digest, err := task.DigestOfFile(path)
	c.Files = append(c.Files, File{task.Text(name), digest})
	return err
}
