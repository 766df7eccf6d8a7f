"""Facts about whole Tensix programs: what each op does, whether the program is legal, and its cycles."""
