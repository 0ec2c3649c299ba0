def test_x(source, pipeline, slots):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a')")
    print(pipeline.command("check").stdout)
    pipeline.sync()
    source.execute("INSERT INTO t VALUES (2, 'b'); ALTER TABLE t ADD w int; UPDATE t SET w = 1")
    import time
    t = time.time()
    pipeline.sync()
    print(time.time() - t)
    print(slots(), pipeline.command("status").stdout, pipeline.command("status", "--json").stdout)
    pipeline.command("verify")
    assert 0
