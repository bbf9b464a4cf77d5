"""The shapes and column names that need no flags, and the flags for all else."""

import pytest

from tests.replay.logs import CLEAN, VOTES, votes_of
from topk_engine import InvalidInput

PAIRS = ["Ann,Bob", "Bob,Ann", "Cy,Bob", "Ann,Cy"]


def table(header, *ends):
    return "\n".join([header, *(f"{p},{end}" for p, end in zip(PAIRS, ends, strict=True))])


PREFLIB = "# NUMBER VOTERS: 4\n" + "".join(
    f"# ALTERNATIVE NAME {number}: {name}\n" for number, name in enumerate(["Ann", "Bob", "Cy"], 1)
)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        table("model_a,model_b,winner", "model_a", "model_b", "model_a", "tie (bothbad)"),
        table("song_a,song_b,preferred", "Ann", "Ann", "Cy", "draw"),
        table("a,b,choice", "A", "B", "a", "same"),
        table("player1,player2,winner", "1", "2", "1.0", "tie"),
        table("condition_A,condition_B,is_A_selected", "1", "0", "TRUE", "0.5"),
        table("left,right,right_won", "no", "yes", "no", "tie"),
        table("HomeTeam,AwayTeam,FTR", "H", "A", "H", "D"),
        table("HOMETEAM,AWAYTEAM,FTHG,FTAG", "10,9", "0,1", "1,0", "2,2"),
        table("home,away,result", "2-1", "0:3", "10 - 9", "1-1"),
        table("home,away,result", "1", "2", "1", "X"),
        table("white,black,result", "1-0", "0-1", "1-0", "1/2-1/2"),
        table("home_team,away_team,home_score,away_score", "3,1", "0,1", "1,0", "0,0"),
        table(
            "model_a,model_b,winner_model_a,winner_model_b,winner_tie",
            *("1,0,0", "0,1,0", "1,0,0", "0,0,1"),
        ),
        table("left,right,winner,loser", "Ann,Bob", "Ann,Bob", "Cy,Bob", "tie,"),
        "first,second,first_wins,second_wins,ties\nAnn,Bob,2,0,0\nBob,Cy,,1,\nCy,Ann,0,0,1",
        "winner,loser,draw,count\nAnn,Bob,false,2\nCy,Bob,false,1\nAnn,Cy,true,1",
        "winner,loser,result,count\nAnn,Bob,win,2\nCy,Bob,win,1\nAnn,Cy,draw,1",
        "left,right,winner,weight\nAnn,Bob,left,2\nCy,Bob,left,1\nAnn,Cy,tie,1",
        ",Ann,Bob,Cy\nAnn,0,2,0.5\nBob,0,0,0\nCy,0.5,1,0",
        "Ann,Bob,Cy\nAnn,NA,2,0.5\nBob,0,NA,0\nCy,0.5,1,NA",
        "x;CY;ANN;BOB;Total;Remarks\nAnn;0,5;-;2;2,5;good\nBob;;-;;0;\nCy;x;0,5;1;1,5;\nTotal;1;1;3",
        "user,item,rating\n1,Ann,5\n1,Bob,2\n2,Bob,1\n2,Ann,1.5\n3,Cy,3\n3,Bob,2\n4,Ann,2\n4,Cy,2\n5,Cy,1",
        "prompt,model,score\np,Ann,5\np,Bob,2\nq,Bob,1\nq,Ann,2\nr,Cy,3\nr,Bob,2\ns,Ann,2\ns,Cy,2",
        PREFLIB + "2: 1,2\n1: 3, 2\n1: {1, 3}\n",
    ],
)
def test_usual_conventions_need_no_flags(read, text):
    assert votes_of(read(text)[0]) == VOTES


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (
            table("p,q,r", "0", "1", "0", "2"),
            {"left": "p", "right": "q", "winner": "r"}
            | {"left_wins": ("0",), "right_wins": ("1",), "tie": ("2",)},
        ),
        (
            table("p,q,r,s", "3,1", "0,1", "1,0", "0,0"),
            {"left": "P", "right": "q", "left_score": "r", "right_score": "s"},
        ),
        (
            "up,down,level,k\nAnn,Bob,0,2\nCy,Bob,0,1\nAnn,Cy,1,1",
            {"winner": "up", "loser": "down", "tie_count": "level", "count": "k"},
        ),
        (table("left,right,winner,n", "left,9", "right,9", "left,9", "tie,9"), {"ignore": ("n",)}),
        (CLEAN + "Ann,Cy,later\n", {"skip": ("Later",)}),
    ],
)
def test_flags_name_anything_else(read, text, options):
    assert votes_of(read(text, **options)[0]) == VOTES


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (table("left,right,winner", "1", "0", "1", "1"), "0 or 1.*--left-wins 1 --right-wins 0"),
        (table("item0,item1,winner", "1", "0", "1", "1"), "--left-wins"),
        ("left,right,winner\n0,1,1\n1,0,1\n2,1,0\n", "--left-wins"),
        ("a,b,winner\nA,B,A\nB,A,A\n", "row 3.*an item or a side.*--winner-is-item"),
        (table("left,right,winner", "Ann", "Ann", "Dee", "tie"), "row 4, column 'winner'.*'Dee'"),
        ("song_a,song_b,genre_a,genre_b,winner\nx,y,p,q,a", "'song_a' or 'genre_a'.*--left"),
        ("left,right,when\nx,y,1", "who won.*--winner"),
        ("Ann,Bob\nBob,Cy\n", "cannot tell.*--winner and --loser"),
        ("winner,loser,winner\nx,y,z", "two columns are named 'winner'"),
        ("winner,loser,n\n" + "".join(f"x,y,{n}\n" for n in range(1, 9)), "number rows.*--ignore"),
        ("winner,loser,count\nx,y,1.5", "row 2, column 'count' must be a whole number"),
        ("winner,loser,weight\nx,y,-1", "is negative"),
        ("winner,loser,weight\nx,y,inf", "not a number"),
        ("winner;loser;count\nx;y;1.000", "may be 1 or 1000.*--decimal"),
        ("winner,loser,valid\nx,y,perhaps", "true or false"),
        ("winner,loser\nx,x\n", "no votes.*compared with itself"),
        ("topk_export,left,right,winner\n2,x,y,left", "export format"),
        (",a,b\na,0,0.7\nb,0.3,0", "must count votes"),
        (",a,b,c\na,0,1,1\nb,1,0,1\n", "row and a column for 'c'"),
        (",a,b\na,0,1\nb,1,0\nb,2,0\n", "2 rows for 'b'"),
        (PREFLIB + "2: 1,2\n", "says 4 but the orders add up to 2"),
        (PREFLIB + "4: 1,2,1\n", "line 5 ranks an item twice"),
        (PREFLIB + "4: 1,9\n", "item 9"),
        (PREFLIB + "4: 1>2\n", "line 5 is not an order"),
        ("user,item,rating\n" + "".join(f"u,{i},1\n" for i in range(10_100)), "--most-rated"),
    ],
    ids=lambda value: value[:30],
)
def test_an_unclear_log_is_refused_with_the_cause(read, text, says):
    with pytest.raises(InvalidInput, match=says):
        read(text)


def test_stating_one_side_leaves_nothing_to_guess_about_the_other(read):
    with pytest.raises(InvalidInput, match="'A'"):
        read("host,guest,result\nx,y,H\nx,y,A", left="host", right="guest", left_wins=("H",))


def test_items_that_are_called_like_sides_are_read_by_name(read):
    log, _ = read("item_a,item_b,winner\nB,A,A\nC,A,C\nB,C,B\n")
    assert votes_of(log) == {("A", "B"): (1, 0, 0), ("A", "C"): (0, 1, 0), ("B", "C"): (1, 0, 0)}
    log, _ = read("a,b,winner\nA,B,A\nB,A,A\n", winner_is_item=True)
    assert votes_of(log) == {("A", "B"): (2, 0, 0)}


def test_rows_that_are_left_out_are_counted_by_reason(read):
    rows = "x,y,left,yes\nx,y,left,no\nx,y,skip,yes\nx,,left,yes\nx,x,left,yes\nx,y,left,\n"
    _, reading = read("left,right,winner,valid\n" + rows)
    assert (reading.votes, reading.files[0].rows) == (1, 6)
    assert reading.files[0].left_out == {
        "marked invalid": 1,
        "not marked valid": 1,
        "an item is missing": 1,
        "an item is compared with itself": 1,
        "skipped, or no result": 1,
    }


def test_a_weight_gives_importance_but_adds_no_votes(read):
    log, reading = read("winner,loser,w\nx,y,3000\ny,x,1000\n", weight="w")
    x_wins, y_wins, _ = log.by_outcome(log.mass)[0]
    assert reading.votes == 2
    assert x_wins == pytest.approx(3 * y_wins)
    assert x_wins + y_wins <= 2


def test_files_of_different_shapes_are_pooled(read):
    log, reading = read(
        "winner,loser,worker\nAnn,Bob,w1\nCy,Bob,w2",
        ",Ann,Cy\nAnn,0,0.5\nCy,0.5,0",
        "user,item,rating\nw1,Ann,4",
        "user,item,rating\nw1,Bob,3",
    )
    assert votes_of(log) == VOTES
    assert reading.clusters == {"voter": 2}


def test_most_rated_keeps_the_most_rated_items(read):
    log, _ = read("user,item,rating\n1,x,1\n1,y,2\n1,z,3\n2,y,5\n2,z,4\n", most_rated=2)
    assert (log.items, votes_of(log)) == (["y", "z"], {("y", "z"): (1, 1, 0)})


def test_an_export_gives_back_its_ids_exactly(read):
    header = "\ufefftopk_export,round,left,right,winner,count,voter\n"
    log, _ = read(header + "1,1,'=1+1,''q,left,3,\n1,1,right,' x,right,1,v\n1,2,right,' x,skip,1,v")
    assert votes_of(log) == {("'q", "=1+1"): (0, 3, 0), (" x", "right"): (1, 0, 0)}


def test_ids_that_look_alike_are_reported_and_can_be_merged(read):
    text = "winner,loser\nO'Neil,x\nO'Neil,x\no’neil,x\n"
    log, reading = read(text)
    assert log.n == 3
    assert "--merge-similar-ids" in reading.notes[0]
    assert votes_of(read(text, merge_similar_ids=True)[0]) == {("O'Neil", "x"): (3, 0, 0)}
