package inputs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/storage"
)

// addObjects takes an s3:// pattern as an object, or else a prefix, or else a glob.
func (f *finder) addObjects(ctx context.Context, pattern string) error {
	store, err := f.stores(pattern)
	if err != nil {
		return err
	}
	const bucketElements = 3 // s3:, nothing, and the bucket
	elements := strings.Split(pattern, "/")
	if len(elements) > bucketElements && !strings.HasSuffix(pattern, "/") {
		object, err := store.Stat(ctx, pattern)
		if err == nil {
			if err := f.reserved.checkNamed(pattern); err != nil {
				return err
			}
			return f.addObject(object, pattern)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	prefix, g := strings.TrimSuffix(pattern, "/"), glob{anyDepth}
	objects, err := store.List(ctx, prefix)
	if wild := slices.IndexFunc(elements, hasWildcard); err == nil && len(objects) == 0 && wild >= bucketElements {
		if g, err = newGlob(elements[wild:]); err != nil {
			return err
		}
		prefix = strings.Join(elements[:wild], "/")
		objects, err = store.List(ctx, prefix)
	}
	if err != nil {
		return err
	}
	return f.addListing(prefix, g, objects)
}

func (f *finder) addListing(prefix string, g glob, objects []storage.Object) error {
	if err := f.reserved.checkNamed(prefix); err != nil {
		return err
	}
	if err := f.reserved.checkSearch(prefix, g); err != nil {
		return err
	}
	outputs, passedOver := finishedOutputs(objects), ""
	for _, object := range objects {
		address := object.Address
		if object.Size == 0 && strings.HasSuffix(address, "/") || f.reserved.isWork(address) {
			continue
		}
		selected, hiddenAt := matchKey(g, address, len(prefix)+1, outputs)
		// A listing is sorted, so the objects of a hidden folder come together.
		if hiddenAt != "" && hiddenAt != passedOver {
			passedOver = hiddenAt
			f.passOver(path.Base(hiddenAt), hiddenAt)
		}
		if !selected {
			continue
		}
		if err := f.reserved.checkSelected(address); err != nil {
			return err
		}
		folder, name := path.Split(address)
		if partDigits(name) > 0 && !outputs[folder] {
			return fmt.Errorf("%s has %s but no %s, so the job that writes it is unfinished; run that job to its end", folder, name, task.SuccessFile)
		}
		if err := f.addObject(object, orderOf(address, name, outputs[folder])); err != nil {
			return err
		}
	}
	return nil
}

func (f *finder) addObject(object storage.Object, order string) error {
	return f.add(match{File: File{Object: object, Source: object.Address}, order: order})
}

// matchKey matches address[from:]. If wildcards passed over a name, it returns the address up to there.
func matchKey(g glob, address string, from int, outputs map[string]bool) (selected bool, hiddenAt string) {
	at := g.start()
	for name := range strings.SplitSeq(address[from:], "/") {
		end := from + len(name)
		next, regardless := g.step(at, name, outputs[address[:from]])
		if isFolder := end < len(address); !g.wants(next, isFolder) {
			if g.wants(regardless, isFolder) {
				hiddenAt = address[:end]
			}
			return false, hiddenAt
		}
		at, from = next, end+1
	}
	return true, ""
}

// finishedOutputs returns the prefixes, with their last slash, that hold both parts and _SUCCESS.
func finishedOutputs(objects []storage.Object) map[string]bool {
	marked, outputs := map[string]bool{}, map[string]bool{}
	// In byte order, _SUCCESS comes before the parts.
	for _, object := range objects {
		folder, name := path.Split(object.Address)
		if name == task.SuccessFile {
			marked[folder] = true
		} else if partDigits(name) > 0 && marked[folder] {
			outputs[folder] = true
		}
	}
	return outputs
}
