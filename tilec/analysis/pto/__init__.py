"""What a PTO program executes, found without data; and on Ascend, its proof and its cycles."""
