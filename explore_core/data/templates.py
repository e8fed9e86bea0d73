"""Small examples of the tables. They load together, and the first two load alone."""

TEMPLATES = {
    "interactions": "user,item,rating,time\n"
    "u1,a,5,2026-01-05\nu1,b,4,2026-01-09\nu1,c,2,2026-02-01\nu2,a,4,2026-01-07\nu2,d,5,2026-01-20\n"
    "u2,e,4,2026-02-11\nu3,b,3,2026-01-15\nu3,e,5,2026-01-28\nu3,f,4,2026-02-14\n",
    "items": "item,categories,title\n"
    "a,Drama,First film\nb,Drama|War,Second film\nc,Comedy,Third film\nd,Comedy|Romance,Fourth film\n"
    "e,Documentary,Fifth film\nf,War,Sixth film\n",
    "scores": "user,item,score\n"
    "u1,d,0.4\nu1,e,0.1\nu1,f,0.9\nu2,b,0.7\nu2,c,0.8\nu2,f,0.2\nu3,a,0.6\nu3,c,0.3\nu3,d,0.5\n",
    "heldout": "user,item,rating\nu1,f,5\nu2,c,4\nu3,a,4\nu3,c,1\n",
    "impressions": "user,session,list,position,item,clicked,arm\n"
    "u1,s1,1,1,a,1,control\nu1,s1,1,2,b,0,control\nu1,s1,2,1,c,0,control\nu1,s1,2,2,d,1,control\n"
    "u2,s2,3,1,a,1,treatment\nu2,s2,3,2,e,0,treatment\nu2,s2,4,1,f,0,treatment\nu2,s2,4,2,b,0,treatment\n",
}
