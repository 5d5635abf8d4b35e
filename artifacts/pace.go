package artifacts

// rowsPerChange is how many rows of a file one change pays for writing.
const rowsPerChange = 32

// Pace says when to write a file that has a row for every result. Writing it after each change would cost a run the
// square of its length, so a long file waits until enough changes have gathered. A short one never waits.
type Pace struct {
	changes int
	// unsettled is true while the file is behind, or says that it may be.
	unsettled bool
	// warned is true if the file says so. Until it does, no change waits.
	warned bool
}

// Changed calls write if it is due. mayLag tells write that later changes may not reach the file at once.
func (p *Pace) Changed(rows int, write func(mayLag bool) error) error {
	p.changes, p.unsettled = p.changes+1, true
	if p.changes*rowsPerChange < rows && p.warned {
		return nil
	}
	return p.write(rows > rowsPerChange, write)
}

// Flush calls write unless the file is complete.
func (p *Pace) Flush(write func(mayLag bool) error) error {
	if !p.unsettled {
		return nil
	}
	return p.write(false, write)
}

func (p *Pace) write(mayLag bool, write func(bool) error) error {
	if err := write(mayLag); err != nil {
		return err
	}
	*p = Pace{warned: mayLag, unsettled: mayLag}
	return nil
}
